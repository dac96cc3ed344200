# A generator of zelda dungeons, in about half a minute on one core.
#   rlkernel run pcgrl/zelda
name: zelda
device: cpu  # Where the envs run, and where this was measured.
stop: {updates: 96}
validate: {every_updates: 32}
env: {use: pcgrl, game: zelda, representation: wide, until: goals}
trainer:
  use: sb3
  algorithm: ppo
  n_steps: 8
  batch_size: 128
  hidden: [16, 16]
  gamma: 0.9
  gae_lambda: 0.8
  ent_coef: 0.02
rewards:
  # With a smaller bonus or gamma, a short run often settles for a path that is a little too short.
  level_quality: {weight: 0.1, capped: true, playable_bonus: 3, goal_bonus: 20, edit_cost: 0.3}
