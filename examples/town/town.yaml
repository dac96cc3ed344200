# A village in a Tiled project's own layers and art. The map and its tiles are model-drawn.
size: 40x34
examples: [town.tmx]
art_layers: [Above]
tiles:
  floor: {symbol: "."}
  wall: {symbol: "#", passable: false, matches: {property: collides}}
  player: {symbol: P, matches: {class: Player}}
  exit: {symbol: E, matches: {class: Exit}}
  chest: {symbol: C, matches: {class: Chest}}
goals:
  players: {count: player, want: 1}
  exits: {count: exit, want: 1}
  chests: {count: chest, want: 2..4}
  route: {route: [player, exit], want: 35..}
