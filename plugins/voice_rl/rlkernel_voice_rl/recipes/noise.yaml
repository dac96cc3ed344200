# Make a Piper voice easier to understand in noise, at the same loudness and duration
#
#   rlkernel run voice/noise trainer.voice=en_US-john-medium trainer.noise=car.wav
#
# Without those it tunes en_US-ljspeech-medium for noise that has the voice's own spectrum.
name: noise
stop: {updates: 500}
validate: {every_updates: 250}
trainer:
  use: voice
  model: {use: piper, noise_scale: 0, noise_w: 0}
rewards:
  intelligibility: {weight: 1.0}
losses:
  policy_kl: {weight: 0.0035}
