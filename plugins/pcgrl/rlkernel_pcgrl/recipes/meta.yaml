# One policy for games that it has never seen, trained across generated games, styles and sizes.
#   rlkernel run pcgrl/meta
name: meta
device: cpu  # Where the envs run, and where this was measured.
stop: {updates: 160}
validate: {every_updates: 160, in_short_runs: 0}
env: {use: meta, game: ../games/crypt.yaml}
trainer:
  use: sb3
  algorithm: ppo
  n_envs: 640
  n_steps: 5
  batch_size: 160
  n_epochs: 4
  gamma: 0.9
  gae_lambda: 0.6
  ent_coef: 0.005
  episodes: 160
rewards:
  level_quality: {weight: 0.3, capped: true, log_gaps: true, goal_bonus: 4, step_cost: 0.1}
  level_style: {weight: 0.3}
