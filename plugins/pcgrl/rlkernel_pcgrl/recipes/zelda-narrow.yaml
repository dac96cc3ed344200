# A zelda generator that edits only where a random cursor puts it.
#   rlkernel run pcgrl/zelda-narrow
name: zelda-narrow
stop: {updates: 200}
validate: {every_updates: 50}
env: {use: pcgrl, game: zelda, representation: narrow, look_ahead: true}
trainer: {use: sb3, algorithm: ppo}
rewards:
  level_quality: {weight: 0.2, capped: true, playable_bonus: 3, goal_bonus: 3, edit_cost: 0.5}
