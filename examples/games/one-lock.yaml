# A dungeon with a real lock: every way to the exit goes through the door, which needs the key.
#   rlkernel run pcgrl/custom env.game=one-lock.yaml
size: 11x7
tiles:
  floor: {symbol: ".", probability: 0.58}
  wall: {symbol: "#", probability: 0.30, passable: false}
  player: {symbol: P, probability: 0.02}
  key: {symbol: K, probability: 0.02}
  door: {symbol: D, probability: 0.02, opened_by: key}
  exit: {symbol: E, probability: 0.02}
  monster: {symbol: M, probability: 0.04}
goals:
  players: {count: player, want: 1}
  keys: {count: key, want: 1}
  doors: {count: door, want: 1}
  exits: {count: exit, want: 1}
  monsters: {count: monster, want: 2..5}
  regions: {regions: passable, want: 1}
  nearest-monster: {nearest: [player, monster], want: 4..}
  locks: {gates: door, between: [player, exit], want: 1}
  path-length: {route: [player, exit], want: 16..}
