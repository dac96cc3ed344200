# One zelda generator for any size and path length, and for sketches.
#   rlkernel run pcgrl/steerable
name: steerable
device: cpu  # Where the envs run, and where this was measured.
stop: {updates: 120}
validate: {every_updates: 40}
env:
  use: pcgrl
  game: zelda
  sizes: [9x7, 11x7, 12x9]
  targets:
    path-length: {low: 16, high: 40, step: 2, tolerance: 1}
  change_fraction: 0.4
  until: goals
  goal_inputs: true
trainer: {use: sb3, algorithm: ppo, gamma: 0.9, ent_coef: 0.02}
rewards:
  level_quality: {weight: 0.1, capped: true, playable_bonus: 3, goal_bonus: 10, edit_cost: 0.3}
