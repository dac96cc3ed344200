# A generator of 14 × 14 mazes.
#   rlkernel run pcgrl/binary
name: binary
device: cpu  # Where the envs run, and where this was measured.
stop: {updates: 100}
validate: {every_updates: 50}
env: {use: pcgrl, game: binary, representation: wide}
trainer: {use: sb3, algorithm: ppo}
rewards:
  level_quality: {weight: 0.1, capped: true, playable_bonus: 3, goal_bonus: 10, edit_cost: 0.3}
