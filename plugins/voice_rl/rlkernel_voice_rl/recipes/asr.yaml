# Adapt a speech enhancer for an ASR model, by the likelihood of your transcripts
#
#   rlkernel run voice/asr trainer.base.use=examples/gtcrn/gtcrn.py:enhance env.data=recordings env.transcripts=said.txt
#
# whisper-tiny gives the reward, and whisper-base judges the result.
name: asr
stop: {updates: 100}
validate: {every_updates: 25}
env: {use: recordings}
trainer:
  use: enhance
  base: {use: spectral_gating}
  judge: openai/whisper-base
  start_from_blend: true
  equaliser_passes: 0
  batch_size: 8
  learning_rate: 0.01
rewards:
  word_errors: {likelihood: true}
