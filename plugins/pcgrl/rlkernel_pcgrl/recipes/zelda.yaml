# A generator of zelda dungeons, in about half a minute on one core.
#   rlkernel run pcgrl/zelda
name: zelda
device: cpu  # Where the envs run, and where this was measured.
stop: {updates: 80}
validate: {every_updates: 20}
env: {use: pcgrl, game: zelda, representation: wide, until: goals}
trainer: {use: sb3, algorithm: ppo, ent_coef: 0.01, n_steps: 8, batch_size: 128, hidden: [16, 16]}
rewards:
  level_quality: {weight: 0.1, capped: true, playable_bonus: 3, goal_bonus: 10, edit_cost: 0.3}
