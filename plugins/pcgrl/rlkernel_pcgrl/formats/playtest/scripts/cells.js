// A level's cells, which are numbered row by row.

const DIRECTIONS = { u: [0, -1], d: [0, 1], l: [-1, 0], r: [1, 0] };
const moveAlong = (dx, dy) => (Math.abs(dx) > Math.abs(dy) ? "lr"[+(dx > 0)] : "ud"[+(dy > 0)]);
const pack = (tile) => String.fromCharCode("A".charCodeAt(0) + tile);
const unpack = (packed, cell) => packed.charCodeAt(cell) - "A".charCodeAt(0);
const columnAndRow = (level, cell) => [cell % level.width, Math.floor(cell / level.width)];

/** The cell at a column and row, or null off the map. */
function cellAt(level, x, y) {
  return x >= 0 && x < level.width && y >= 0 && y < level.height ? y * level.width + x : null;
}

/** The cell one move away, or null off the map. */
function beside(level, cell, move) {
  const [[x, y], [dx, dy]] = [columnAndRow(level, cell), DIRECTIONS[move]];
  return cellAt(level, x + dx, y + dy);
}

function cellsWhere(level, holds) {
  const cells = Array.from({ length: level.tiles.length }, (_, cell) => cell);
  return cells.filter((cell) => holds(unpack(level.tiles, cell)));
}
