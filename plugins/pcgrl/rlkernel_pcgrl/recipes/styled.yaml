# A generator of levels that look like a game's examples, and meet its goals.
#   rlkernel run pcgrl/styled env.game=my-game.yaml
name: styled
device: cpu  # Where the envs run, and where this was measured.
stop: {updates: 160}
validate: {every_updates: 40}
env: {use: styled, game: ../games/crypt.yaml}
trainer: {use: sb3, algorithm: ppo}
rewards:
  level_quality: {weight: 0.3, capped: true, log_gaps: true, goal_bonus: 2, step_cost: 0.03}
  level_style: {weight: 0.3}
