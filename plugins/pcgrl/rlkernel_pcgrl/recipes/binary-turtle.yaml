# A maze generator that walks to the cells that it edits.
#   rlkernel run pcgrl/binary-turtle
name: binary-turtle
device: cpu  # Where the envs run, and where this was measured.
stop: {updates: 200}
validate: {every_updates: 100}
env:
  use: pcgrl
  game: binary
  representation: turtle
  observation: action_features
trainer: {use: sb3, algorithm: ppo, gamma: 0.88, idle_gamma: 0.99}
rewards:
  # Edits cost nothing, since the way out of a local optimum is an edit that gains nothing.
  level_quality:
    weight: 0.1
    weights: {path-length: 0.5}
    capped: true
    playable_bonus: 3
    goal_bonus: 10
