# pcg_benchmark's loderunnertile-v0. The benchmark writes that package's five levels to examples.txt.
size: 32x21
examples: [examples.txt]
movement: {gravity: true}
tiles:
  empty: {symbol: "."}
  solid: {symbol: "#", passable: false}
  ladder: {symbol: H, climbable: true}
  rope: {symbol: "-", hangable: true}
  gold: {symbol: G}
  enemy: {symbol: e}
  player: {symbol: P}
goals:
  players: {count: player, want: 1}
  enemies: {count: enemy, want: 3..6}
  gold: {count: gold, want: 6..12}
  lost-gold: {unreachable: gold, from: player, want: 0}
  reach: {reach: player, want: 90..}
