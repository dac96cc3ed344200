# Give a Piper voice the pitch, pace and pauses that you ask for
#
#   rlkernel run voice/style rewards.pitch.semitones=-2 rewards.pitch.range=0.7 rewards.pauses.comma=0.4
#
# For the pace, add rewards.speaking_rate.words_per_minute=150. trainer.voice names another voice.
name: style
stop: {updates: 100}
validate: {every_updates: 100, in_short_runs: 1}
trainer:
  use: voice
  goal: style
  model: {use: piper}
  algorithm: {use: grpo, window: 5}
  learning_rate: 0.009
  validation_share: 0.06
  test_share: 0.25
  guard_sentences: 24
losses:
  policy_kl: {weight: 0.002}
