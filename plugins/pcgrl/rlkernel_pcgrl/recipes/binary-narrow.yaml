# A maze generator that edits only where a random cursor puts it.
#   rlkernel run pcgrl/binary-narrow
name: binary-narrow
device: cpu  # Where the envs run, and where this was measured.
stop: {updates: 150}
validate: {every_updates: 75}
env:
  use: pcgrl
  game: binary
  representation: narrow
  observation: action_features
# A good cell comes once in a hundred steps, so waiting is discounted far less than editing.
trainer: {use: sb3, algorithm: ppo, gamma: 0.88, idle_gamma: 0.995, ent_coef: 0.05}
rewards:
  # Edits cost nothing, since the way out of a local optimum is an edit that gains nothing.
  level_quality:
    weight: 0.1
    weights: {path-length: 0.5}
    capped: true
    playable_bonus: 3
    goal_bonus: 10
