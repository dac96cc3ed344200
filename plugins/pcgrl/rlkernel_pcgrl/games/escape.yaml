# The smallest game: walk from the start to a distant exit.
size: 8x6
tiles:
  floor: {symbol: ".", probability: 0.66}
  wall: {symbol: "#", probability: 0.30, passable: false}
  start: {symbol: S, probability: 0.02}
  exit: {symbol: E, probability: 0.02}
goals:
  starts: {count: start, want: 1}
  exits: {count: exit, want: 1}
  path-length: {route: [start, exit], want: 12..}
