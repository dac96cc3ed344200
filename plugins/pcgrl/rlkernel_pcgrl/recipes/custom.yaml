# A generator for a game of your own, in YAML or Python.
#   rlkernel run pcgrl/custom env.game=my-game.yaml
name: custom
device: cpu  # Where the envs run, and where this was measured.
stop: {updates: 120}
validate: {every_updates: 40}
env: {use: pcgrl, game: ../games/escape.yaml, change_fraction: 0.4, goal_inputs: true}
trainer: {use: sb3, algorithm: ppo, ent_coef: 0.02}
rewards:
  level_quality: {weight: 0.1, capped: true, playable_bonus: 3, goal_bonus: 10, edit_cost: 0.3}
