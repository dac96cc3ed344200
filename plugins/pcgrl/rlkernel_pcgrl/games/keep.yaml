# A dungeon on a grid, made of the rooms of four model-drawn floors.
size: 65x45
examples: [keep.txt]
rooms: {size: 13x9}
tiles:
  floor: {symbol: "."}
  wall: {symbol: "#", passable: false}
  block: {symbol: o, passable: false}
  water: {symbol: "~", passable: false}
  player: {symbol: P}
  key: {symbol: k}
  door: {symbol: D, opened_by: key, uses_key: true}
  boss: {symbol: B}
  treasure: {symbol: T}
  monster: {symbol: M}
goals:
  rooms: {rooms: all, want: 10..14}
  loops: {loops: rooms, want: 1..2}
  doors: {regions: door, want: 2}
  keys: {count: key, want: 2}
  treasures: {count: treasure, want: 2}
  monsters: {count: monster, want: 12..24}
  quiet-start: {in_room: monster, with: player, want: 0}
  lair: {room_exits: boss, want: 1}
  vaults: {room_exits: treasure, want: 1}
  depth: {rooms_between: [player, boss], want: 5..}
  lock: {gates: door, between: [player, boss], want: 1}
