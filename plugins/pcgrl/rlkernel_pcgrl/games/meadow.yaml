# A side-scrolling platformer, in the style of eight model-drawn examples.
size: 60x14
examples: [meadow.txt]
movement: {gravity: true, jump_height: 3, jump_length: 5, pit: true}
tiles:
  air: {symbol: "."}
  ground: {symbol: "#", passable: false}
  brick: {symbol: "=", passable: false}
  ladder: {symbol: H, climbable: true}
  spikes: {symbol: ^, deadly: true}
  player: {symbol: P}
  exit: {symbol: E}
  coin: {symbol: o}
  monster: {symbol: M}
goals:
  coins: {count: coin, want: 0.6%..1.2%}
  monsters: {count: monster, want: 0.2%..0.5%}
  safe-start: {nearest: [player, monster], want: 8..}
  lost-coins: {unreachable: coin, from: player, want: 0}
  traps: {traps: [player, exit], want: 0}
  path-length: {route: [player, exit], want: 50..}
  jumps: {jumps: [player, exit], want: 6..}
