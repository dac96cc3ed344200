# The recipe pcgrl/styled, on a side-scrolling platformer that ships with it.
#   rlkernel run pcgrl/platformer
name: platformer
device: cpu  # Where the envs run, and where this was measured.
stop: {updates: 160}
validate: {every_updates: 40}
env: {use: styled, game: ../games/meadow.yaml}
trainer: {use: sb3, algorithm: ppo}
rewards:
  level_quality: {weight: 0.3, capped: true, log_gaps: true, goal_bonus: 2, step_cost: 0.03}
  level_style: {weight: 0.3}
