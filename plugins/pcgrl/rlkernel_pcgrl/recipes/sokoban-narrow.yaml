# A sokoban generator, with 15 edits to a map, that edits only where a random cursor puts it.
#   rlkernel run pcgrl/sokoban-narrow
name: sokoban-narrow
device: cpu  # Where the envs run, and where this was measured.
stop: {updates: 150}
validate: {every_updates: 75}
env:
  use: pcgrl
  game: sokoban
  representation: narrow
  observation: action_features
  change_fraction: 0.6
  until: goals
trainer: {use: sb3, algorithm: ppo, gamma: 0.97, gae_lambda: 0.9}
rewards:
  # Paid more for a playable level, the agent stops at one and never risks an edit for a win.
  level_quality:
    weight: 0.1
    weights: {dist-win: 0}
    capped: true
    playable_bonus: 2
    goal_bonus: 30
