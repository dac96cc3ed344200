# One lock, and many places to get right. meta.py writes examples.txt.
size: 32x20
examples: [examples.txt]
tiles:
  floor: {symbol: "."}
  wall: {symbol: "#", passable: false}
  water: {symbol: "~", passable: false}
  sand: {symbol: ","}
  trail: {symbol: ":"}
  player: {symbol: P}
  exit: {symbol: E}
  key: {symbol: k}
  gate: {symbol: G, opened_by: key}
  shop: {symbol: S}
  boss: {symbol: B}
  wolf: {symbol: w}
  herb: {symbol: h}
goals:
  shops: {count: shop, want: 1}
  bosses: {count: boss, want: 1}
  wolves: {count: wolf, want: 3..5}
  herbs: {count: herb, want: 2..4}
  regions: {regions: passable, want: 1}
  lock: {gates: gate, between: [player, exit], want: 1}
  lair: {gates: gate, between: [player, boss], want: 1}
  safe-start: {nearest: [player, wolf], want: 8..}
  handy-shop: {nearest: [player, shop], want: 4..10}
  last-fight: {nearest: [exit, boss], want: 3..8}
  foraging: {detour: herb, between: [player, exit], want: 4..}
  path-length: {route: [player, exit], want: 50..}
