# No locks: a long way past an altar, with treasure off it. meta.py writes examples.txt.
size: 32x20
examples: [examples.txt]
tiles:
  floor: {symbol: "."}
  wall: {symbol: "#", passable: false}
  player: {symbol: P}
  altar: {symbol: A}
  exit: {symbol: E}
  treasure: {symbol: T}
  bat: {symbol: b}
  torch: {symbol: i}
goals:
  treasures: {count: treasure, want: 3..4}
  bats: {count: bat, want: 4..6}
  regions: {regions: passable, want: 1}
  safe-start: {nearest: [player, bat], want: 10..}
  lit-exit: {nearest: [exit, torch], want: 3..6}
  hidden: {detour: treasure, between: [player, exit], want: 8..}
  path-length: {route: [player, altar, exit], want: 75..}
