# pcg_benchmark's zelda-v0.
size: 11x7
tiles:
  empty: {symbol: ".", probability: 0.58}
  solid: {symbol: "#", probability: 0.33, passable: false}
  player: {symbol: P, probability: 0.015}
  key: {symbol: K, probability: 0.015}
  door: {symbol: D, probability: 0.015}
  enemy: {symbol: e, probability: 0.045}
goals:
  players: {count: player, want: 1}
  keys: {count: key, want: 1}
  doors: {count: door, want: 1}
  enemies: {count: enemy, want: 2..4}
  regions: {regions: passable, want: 1}
  # Steered for variety, which the judge measures on the way to the key alone.
  way-to-key: {route: [player, key], through: [empty, enemy], want: 2..}
  path-length: {route: [player, key, door], through: [empty, enemy], want: 18..}
