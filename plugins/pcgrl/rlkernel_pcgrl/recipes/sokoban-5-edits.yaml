# A generator of 5 × 5 sokoban puzzles, with only gym-pcgrl's 5 edits to a map.
#   rlkernel run pcgrl/sokoban-5-edits
name: sokoban-5-edits
stop: {updates: 140}
validate: {every_updates: 70}
env: {use: pcgrl, game: sokoban, representation: wide, look_ahead: true}
trainer: {use: sb3, algorithm: ppo, gamma: 0.95, gae_lambda: 0.8, ent_coef: 0.04}
rewards:
  level_quality: {weight: 0.1, capped: true, playable_bonus: 5, goal_bonus: 20}
