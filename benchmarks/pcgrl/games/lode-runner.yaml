# Lode Runner without digging. styled.py writes examples.txt.
size: 32x22
examples: [examples.txt]
movement: {gravity: true}
tiles:
  air: {symbol: "."}
  brick: {symbol: b, passable: false}
  stone: {symbol: B, passable: false}
  ladder: {symbol: "#", climbable: true}
  rope: {symbol: "-", hangable: true}
  gold: {symbol: G}
  guard: {symbol: E}
  player: {symbol: M}
goals:
  players: {count: player, want: 1}
  guards: {count: guard, want: 2..4}
  gold: {count: gold, want: 6..14}
  reach: {reach: player, want: 70..}
  lost-gold: {unreachable: gold, from: player, want: 0}
