# Two locks in order, and a guard beside the last key. meta.py writes examples.txt.
size: 32x20
examples: [examples.txt]
tiles:
  floor: {symbol: "."}
  wall: {symbol: "#", passable: false}
  player: {symbol: P}
  exit: {symbol: E}
  pick: {symbol: p}
  cell: {symbol: C, opened_by: pick}
  key: {symbol: k}
  gate: {symbol: G, opened_by: key}
  guard: {symbol: g}
goals:
  guards: {count: guard, want: 3..4}
  regions: {regions: passable, want: 1}
  locks: {gates: [cell, gate], between: [player, exit], want: 2}
  in-order: {gates: cell, between: [player, key], want: 1}
  safe-start: {nearest: [player, guard], want: 8..}
  guarded: {nearest: [key, guard], want: 1..5}
  path-length: {route: [player, exit], want: 55..}
