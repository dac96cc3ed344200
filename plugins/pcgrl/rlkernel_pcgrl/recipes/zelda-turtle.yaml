# A zelda generator that walks to the cells that it edits.
#   rlkernel run pcgrl/zelda-turtle
name: zelda-turtle
device: cpu  # Where the envs run, and where this was measured.
stop: {updates: 100}
validate: {every_updates: 50}
env:
  use: pcgrl
  game: zelda
  representation: turtle
  observation: action_features
  until: goals
trainer: {use: sb3, algorithm: ppo, gamma: 0.9}
rewards:
  level_quality: {weight: 0.1, capped: true, playable_bonus: 3, goal_bonus: 20, edit_cost: 0.3}
