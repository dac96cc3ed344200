# A zelda level generator, in about a minute on one core.
#   rlkernel run pcgrl/zelda
name: zelda
stop: {updates: 200}
validate: {every_updates: 25}
env: {use: pcgrl, game: zelda, representation: wide, until: goals}
trainer: {use: sb3, algorithm: ppo}
rewards:
  level_quality: {weight: 0.1, capped: true, playable_bonus: 3, goal_bonus: 10, edit_cost: 0.3}
