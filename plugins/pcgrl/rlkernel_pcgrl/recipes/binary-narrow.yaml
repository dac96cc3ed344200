# A maze generator that edits only where a random cursor puts it.
#   rlkernel run pcgrl/binary-narrow
name: binary-narrow
device: cpu  # Where the envs run, and where this was measured.
stop: {updates: 240}
validate: {every_updates: 120}
env:
  use: pcgrl
  game: binary
  representation: narrow
  observation: action_features
  max_steps: 3000  # Ends the episodes of an agent that has stopped editing.
trainer: {use: sb3, algorithm: ppo, gamma: 0.98, normalize: rewards}
rewards:
  level_quality:
    weight: 0.1
    weights: {path-length: 0.5}
    capped: true
    playable_bonus: 3
    goal_bonus: 10
    edit_cost: 0.1
