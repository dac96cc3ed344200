# Dungeons from the rooms of The Legend of Zelda's first quest, which is not in the repository.
size: 80x55
examples: [zelda-quest-1.txt]
rooms: {size: 16x11}
tiles:
  floor: {symbol: "."}
  wall: {symbol: "#", passable: false}
  block: {symbol: o, passable: false}
  water: {symbol: "~", passable: false}
  player: {symbol: P}
  key: {symbol: k}
  door: {symbol: D, opened_by: key, uses_key: true}
  boss: {symbol: B}
  monster: {symbol: M}
goals:
  rooms: {rooms: all, want: 12..16}
  loops: {loops: rooms, want: 1..2}
  doors: {regions: door, want: 3}
  keys: {count: key, want: 3}
  monsters: {count: monster, want: 15..30}
  quiet-start: {in_room: monster, with: player, want: 0}
  lair: {room_exits: boss, want: 1}
  depth: {rooms_between: [player, boss], want: 5..}
  lock: {gates: door, between: [player, boss], want: 1}
