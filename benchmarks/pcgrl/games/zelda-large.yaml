# pcg_benchmark's zelda-large-v0.
size: 18x12
tiles:
  empty: {symbol: ".", probability: 0.61}
  solid: {symbol: "#", probability: 0.33, passable: false}
  player: {symbol: P, probability: 0.005}
  key: {symbol: K, probability: 0.005}
  door: {symbol: D, probability: 0.005}
  enemy: {symbol: e, probability: 0.04}
goals:
  players: {count: player, want: 1}
  keys: {count: key, want: 1}
  doors: {count: door, want: 1}
  enemies: {count: enemy, want: 6..10}
  regions: {regions: passable, want: 1}
  # For variety, which the judge measures on the way to the key alone.
  way-to-key: {route: [player, key], through: [empty, enemy], want: 24..}
  path-length: {route: [player, key, door], through: [empty, enemy], want: 30..}
