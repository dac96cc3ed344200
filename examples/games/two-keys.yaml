# A dungeon with two keys: the silver key opens the chest that holds the gold key to the door.
#   rlkernel run pcgrl/custom env.game=two-keys.yaml
size: 12x9
tiles:
  floor: {symbol: ".", probability: 0.57}
  wall: {symbol: "#", probability: 0.32, passable: false}
  player: {symbol: P, probability: 0.015}
  key: {symbol: K, probability: 0.015}
  chest: {symbol: C, probability: 0.015, passable: false}
  door: {symbol: D, probability: 0.015, passable: false}
  monster: {symbol: M, probability: 0.03}
  potion: {symbol: H, probability: 0.02}
goals:
  players: {count: player, want: 1}
  keys: {count: key, want: 1}
  chests: {count: chest, want: 1}
  doors: {count: door, want: 1}
  monsters: {count: monster, want: 3..6}
  potions: {count: potion, want: 1..2}
  regions: {regions: passable, want: 1}
  nearest-monster: {nearest: [player, monster], want: 5..}
  key-to-chest: {nearest: [key, chest], want: 8..}
  path-length: {route: [player, key, chest, door], want: 40..}
