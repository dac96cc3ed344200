# Two real locks, a long way and treasure off it. styled.py writes examples.txt, in one of several styles.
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
  key1: {symbol: a}
  door1: {symbol: A, opened_by: key1}
  key2: {symbol: b}
  door2: {symbol: B, opened_by: key2}
  treasure: {symbol: T}
goals:
  players: {count: player, want: 1}
  exits: {count: exit, want: 1}
  keys1: {count: key1, want: 1}
  doors1: {count: door1, want: 1}
  keys2: {count: key2, want: 1}
  doors2: {count: door2, want: 1}
  treasures: {count: treasure, want: 2..3}
  regions: {regions: passable, want: 1}
  locks: {gates: [door1, door2], between: [player, exit], want: 2}
  hidden: {detour: treasure, between: [player, exit], want: 8..}
  path-length: {route: [player, exit], want: 60..}
