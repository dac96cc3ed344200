# A generator of 5 × 5 sokoban puzzles, with 15 edits to a map.
#   rlkernel run pcgrl/sokoban
name: sokoban
stop: {updates: 350}
validate: {every_updates: 50}
env: {use: pcgrl, game: sokoban, representation: wide, change_fraction: 0.6, until: goals}
trainer: {use: sb3, algorithm: ppo, gamma: 0.9, gae_lambda: 0.8, ent_coef: 0.04}
rewards:
  level_quality: {weight: 0.1, capped: true, playable_bonus: 5, goal_bonus: 10}
