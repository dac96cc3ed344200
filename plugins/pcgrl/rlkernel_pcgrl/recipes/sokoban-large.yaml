# A generator of 8 × 8 to 10 × 10 Sokoban puzzles, steered in crates, pushes and changes of crate.
#   rlkernel run pcgrl/sokoban-large
name: sokoban-large
device: cpu  # Where the envs run, and where this was measured.
stop: {updates: 160}
validate: {every_updates: 80}
env:
  use: reverse_play
  game: sokoban-large
  sizes: [8x8, 10x10]
  targets:
    crates: {low: 3, high: 4}
    crate-changes: {low: 6, high: 14}
    pushes: {low: 20, high: 45}
trainer:
  use: sb3
  algorithm: ppo
  learning_rate: 0.004
  gamma: 0.85
  n_epochs: 4  # A step costs far more than learning from it does.
  batch_size: 256
  ent_coef: 0.004
rewards:
  level_quality: {weight: 0.1, capped: true, goal_bonus: 15, weights: {margin: 6, pushes: 0.5}}
