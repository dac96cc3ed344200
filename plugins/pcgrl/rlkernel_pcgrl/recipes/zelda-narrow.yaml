# A zelda generator that edits only where a random cursor puts it.
#   rlkernel run pcgrl/zelda-narrow
name: zelda-narrow
stop: {updates: 300}
validate: {every_updates: 100}
env: {use: pcgrl, game: zelda, representation: narrow, until: goals, look_ahead: true}
trainer: {use: sb3, algorithm: ppo, gamma: 0.9, gae_lambda: 0.8, ent_coef: 0.05}
rewards:
  # A large bonus and a small pay for length teach it to wait for a cell that wins.
  level_quality:
    weight: 0.1
    weights: {path-length: 0.3}
    capped: true
    playable_bonus: 3
    goal_bonus: 30
    edit_cost: 0.5
