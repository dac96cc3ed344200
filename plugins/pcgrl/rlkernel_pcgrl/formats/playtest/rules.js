"use strict";
// The rules of play. A state is never changed, so undoing a move is dropping the last state.

const DIRECTIONS = { u: [0, -1], d: [0, 1], l: [-1, 0], r: [1, 0] };
const unpack = (packed, cell) => packed.charCodeAt(cell) - "A".charCodeAt(0);

/** The cell one move away, or null off the map. */
function beside(level, cell, move) {
  const x = (cell % level.width) + DIRECTIONS[move][0];
  const y = Math.floor(cell / level.width) + DIRECTIONS[move][1];
  return x >= 0 && x < level.width && y >= 0 && y < level.height ? y * level.width + x : null;
}

function cellsWhere(level, holds) {
  const cells = Array.from({ length: level.tiles.length }, (_, cell) => cell);
  return cells.filter((cell) => holds(unpack(level.tiles, cell)));
}

/** For each cell of a door, the door's first cell. Touching tiles of one kind are one door. */
function doorsOf(game, level) {
  const doors = new Map();
  for (const first of cellsWhere(level, (tile) => game.tiles[tile].key !== null)) {
    const pending = [first];
    for (const cell of pending) {
      if (cell === null || doors.has(cell) || level.tiles[cell] !== level.tiles[first]) continue;
      doors.set(cell, first);
      pending.push(...Object.keys(DIRECTIONS).map((move) => beside(level, cell, move)));
    }
  }
  return doors;
}

/** Reach the level's stops in turn. Keys open their doors, and some doors use them up. */
class Walk {
  constructor(game, level) {
    Object.assign(this, { game, level });
    this.treasures = cellsWhere(level, (tile) => game.tiles[tile].isTreasure);
    this.doors = doorsOf(game, level);
  }

  /** The cell that stands for a whole door in a state, or any other cell itself. */
  place(cell) {
    return this.doors.get(cell) ?? cell;
  }

  index(cell) {
    return unpack(this.level.tiles, cell);
  }

  tile(cell) {
    return this.game.tiles[this.index(cell)];
  }

  /** Whether a stop is a maze's end, which no tile marks. */
  isBare(cell) {
    return this.index(cell) === unpack(this.level.backdrop, cell);
  }

  start() {
    const before = { reached: 0, keys: [], opened: [], taken: [] };
    return this.level.stops.length ? this.enter(before, this.level.stops[0]) : before;
  }

  step(state, move) {
    const cell = beside(this.level, state.at, move);
    if (cell === null) return null;
    const tile = this.tile(cell);
    if (tile.key !== null && !this.opens(state, cell)) return null;
    const isStop = this.level.stops.slice(0, state.reached + 1).includes(this.place(cell));
    if (tile.open || isStop) return this.enter(state, cell);
    return tile.deadly ? { ...state, at: cell, lost: true } : null;
  }

  opens(state, cell) {
    const { key, usesKey } = this.tile(cell);
    if (!usesKey) return state.keys.some((found) => this.index(found) === key);
    return state.opened.includes(this.place(cell)) || this.held(state, key) > 0;
  }

  /** How many keys of a kind have been found, and not used up. */
  held(state, key) {
    const found = state.keys.filter((cell) => this.index(cell) === key);
    return found.length - state.opened.filter((door) => this.tile(door).key === key).length;
  }

  enter(state, at) {
    const { stops } = this.level;
    const [tile, place] = [this.tile(at), this.place(at)];
    const reached = state.reached + (stops[state.reached] === place);
    const isTaken = tile.isKey || tile.isTreasure || tile.key !== null;
    const adding = (places, holds) => (holds && !places.includes(place) ? [...places, place] : places);
    return {
      at,
      reached,
      keys: adding(state.keys, tile.isKey),
      opened: adding(state.opened, tile.usesKey),
      // What the route still asks for stays in sight, though it has been walked over.
      taken: adding(state.taken, isTaken && !stops.slice(reached).includes(place)),
      won: stops.length > 1 && reached === stops.length,
    };
  }

  /** What is drawn between a cell's backdrop and the player. */
  sprites(state, cell) {
    if (cell === this.level.stops[1] && this.isBare(cell)) return [this.game.exit];
    const isStart = cell === this.level.stops[0] && (this.tile(cell).isHero || this.index(cell) === this.game.hero);
    const isGone = isStart || state.taken.includes(this.place(cell));
    return isGone || this.isBare(cell) ? [] : [this.index(cell)];
  }

  task(state) {
    if (state.lost) return `You stepped on ${this.tile(state.at).name}. Undo, or restart.`;
    const next = this.level.stops[state.reached];
    if (next === undefined) return "This level has no route to follow.";
    return `Reach the ${this.isBare(next) ? "exit" : this.tile(next).name}.`;
  }

  /** The sprites of what has been picked up, each with its label. */
  carried(state) {
    const kinds = [...new Set(this.treasures.map((cell) => this.index(cell)))];
    const count = (cells, kind) => cells.filter((cell) => this.index(cell) === kind).length;
    const keys = [...new Set(state.keys.map((cell) => this.index(cell)))];
    const isCounted = (key) => this.game.tiles.some((tile) => tile.usesKey && tile.key === key);
    return [
      ...keys.map((key) => [key, isCounted(key) ? `× ${this.held(state, key)}` : ""]),
      ...kinds.map((kind) => [kind, `${count(state.taken, kind)} of ${count(this.treasures, kind)}`]),
    ];
  }
}

/** Push every crate onto a target. */
class Sokoban {
  constructor(game, level) {
    Object.assign(this, { game, level });
    this.targets = cellsWhere(level, (tile) => game.targets.includes(tile));
  }

  start() {
    const crates = cellsWhere(this.level, (tile) => this.game.crates.includes(tile));
    return this.arranged(this.level.stops[0], crates);
  }

  arranged(at, crates) {
    const loose = crates.filter((cell) => !this.targets.includes(cell)).length;
    return { at, crates, loose, won: crates.length > 0 && !loose };
  }

  isFloor(cell) {
    return cell !== null && unpack(this.level.tiles, cell) !== this.game.wall;
  }

  step(state, move) {
    const cell = beside(this.level, state.at, move);
    if (!this.isFloor(cell)) return null;
    if (!state.crates.includes(cell)) return { ...state, at: cell };
    const beyond = beside(this.level, cell, move);
    if (!this.isFloor(beyond) || state.crates.includes(beyond)) return null;
    return this.arranged(cell, state.crates.map((crate) => (crate === cell ? beyond : crate)));
  }

  sprites(state, cell) {
    const [crate, crateOnTarget] = this.game.crates;
    const isTarget = this.targets.includes(cell);
    if (state.crates.includes(cell)) return [isTarget ? crateOnTarget : crate];
    return isTarget ? [this.game.targets[0]] : [];
  }

  task(state) {
    return `Push every crate onto a target: ${state.loose} to go.`;
  }

  carried() {
    return [];
  }
}
