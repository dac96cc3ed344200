# Adapt a speech enhancer to your recordings and your reward, by actor-critic RL
#
#   rlkernel run voice/enhance trainer.base=examples/gtcrn/gtcrn.py:enhance env.data=recordings
#
# Without a base it first trains a small network of its own, which is much weaker on real speech.
# Without env.data it makes its own speech with Piper, and its own noise.
name: enhance
stop: {updates: 340}
validate: {every_updates: 80}
env: {use: recordings}
trainer:
  use: enhance
  batch_size: 8
  learning_rate: 0.01
rewards:
  speech_quality: {weight: 1.0, pesq: true}
  fidelity: {weight: 5.5}
losses:
  policy_kl: {weight: 0.002}
