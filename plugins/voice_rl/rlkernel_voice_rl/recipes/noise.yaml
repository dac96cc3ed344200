# Make a Piper voice easier to understand in noise, at the same loudness and duration
#
#   rlkernel run voice/noise trainer.voice=en_US-john-medium trainer.noise=car.wav
#
# Without those it tunes en_US-ljspeech-medium for noise that has the voice's own spectrum.
name: noise
stop: {updates: 120}
validate: {every_updates: 120, in_short_runs: 1}
trainer:
  use: voice
  model: {use: piper, noise_scale: 0, noise_w: 0}
  principal_components: true
  lora: {rank: 16}
  learning_rate: 0.02
rewards:
  intelligibility: {weight: 1.0}
losses:
  policy_kl: {weight: 0.0035}
