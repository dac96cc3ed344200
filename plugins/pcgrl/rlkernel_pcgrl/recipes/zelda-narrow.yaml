# A zelda generator that edits only where a random cursor puts it.
#   rlkernel run pcgrl/zelda-narrow
name: zelda-narrow
device: cpu  # Where the envs run, and where this was measured.
stop: {updates: 150}
validate: {every_updates: 75}
env:
  use: pcgrl
  game: zelda
  representation: narrow
  observation: action_features
  until: goals
trainer: {use: sb3, algorithm: ppo, gamma: 0.9, idle_gamma: 0.98}
rewards:
  level_quality: {weight: 0.1, capped: true, playable_bonus: 3, goal_bonus: 20, edit_cost: 0.3}
