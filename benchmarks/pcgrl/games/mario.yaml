# Super Mario Bros., as the Video Game Level Corpus writes it. styled.py writes examples.txt.
size: 150x14
examples: [examples.txt]
movement: {gravity: true, jump_height: 4, jump_length: 6, pit: true}
tiles:
  air: {symbol: "-"}
  ground: {symbol: X, passable: false}
  brick: {symbol: S, passable: false}
  block: {symbol: Q, passable: false}
  pipe-top-left: {symbol: "<", passable: false}
  pipe-top-right: {symbol: ">", passable: false}
  pipe-left: {symbol: "[", passable: false}
  pipe-right: {symbol: "]", passable: false}
  cannon: {symbol: B, passable: false}
  cannon-base: {symbol: b, passable: false}
  coin: {symbol: o}
  enemy: {symbol: E}
  start: {symbol: P}
  exit: {symbol: F}
goals:
  starts: {count: start, want: 1}
  exits: {count: exit, want: 1}
  enemies: {count: enemy, want: 8..16}
  jumps: {jumps: [start, exit], want: 4..}
  path-length: {route: [start, exit], want: 140..}
