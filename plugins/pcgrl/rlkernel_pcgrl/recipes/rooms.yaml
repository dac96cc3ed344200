# A generator of dungeons on a grid, which are made of the rooms of a game's examples.
#   rlkernel run pcgrl/rooms env.game=my-game.yaml
name: rooms
device: cpu  # Where the envs run, and where this was measured.
stop: {updates: 40}
validate: {every_updates: 10}
env: {use: rooms, game: ../games/keep.yaml}
trainer: {use: sb3, algorithm: ppo, n_envs: 32, n_epochs: 4}
rewards:
  level_quality: {weight: 0.3, log_gaps: true, playable_bonus: 2, goal_bonus: 2, step_cost: 0.1}
