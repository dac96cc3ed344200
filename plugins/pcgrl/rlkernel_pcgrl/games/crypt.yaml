# A dungeon floor with two locks, in the style of eight model-drawn examples.
size: 32x20
examples: [crypt.txt]
tiles:
  floor: {symbol: "."}
  wall: {symbol: "#", passable: false}
  water: {symbol: "~", passable: false}
  player: {symbol: P}
  exit: {symbol: E}
  key1: {symbol: a}
  door1: {symbol: A, opened_by: key1}
  key2: {symbol: b}
  door2: {symbol: B, opened_by: key2}
  treasure: {symbol: T}
  monster: {symbol: M}
goals:
  treasures: {count: treasure, want: 2..3}
  monsters: {count: monster, want: 0.4%..0.8%}
  regions: {regions: passable, want: 1}
  safe-start: {nearest: [player, monster], want: 6..}
  locks: {gates: [door1, door2], between: [player, exit], want: 2}
  hidden: {detour: treasure, between: [player, exit], want: 6..}
  path-length: {route: [player, exit], want: 60..}
