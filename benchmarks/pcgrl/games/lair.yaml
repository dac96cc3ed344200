# The crypt with all its goals, and a boss room, a shop off the way and a quiet first room.
size: 32x20
examples: [../../../plugins/pcgrl/rlkernel_pcgrl/games/crypt.txt]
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
  boss: {symbol: X}
  shop: {symbol: $}
goals:
  treasures: {count: treasure, want: 2..3}
  monsters: {count: monster, want: 0.4%..0.8%}
  regions: {regions: passable, want: 1}
  safe-start: {nearest: [player, monster], want: 6..}
  locks: {gates: [door1, door2], between: [player, exit], want: 2}
  hidden: {detour: treasure, between: [player, exit], want: 6..}
  lair: {room_exits: boss, want: 1}
  lair-size: {room_area: boss, want: 25..}
  depth: {rooms_between: [player, boss], want: 3..}
  shop-aside: {detour: shop, between: [player, exit], want: 6..}
  safe-shop: {in_room: [monster, boss], with: shop, want: 0}
  quiet-start: {in_room: [monster, shop], with: player, want: 0}
  path-length: {route: [player, exit], want: 60..}
