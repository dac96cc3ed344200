# Train a speech enhancer: a supervised warm start, then actor-critic RL on a quality score
#
#   rlkernel run voice/enhance env.data=recordings
#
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
