// The rules of a game seen from above. A state is never changed: a move makes a new one.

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
    const before = { reached: 0, keys: [], opened: [], taken: [], moves: 0 };
    const [first] = this.level.stops;
    return first === undefined ? before : { ...this.enter(before, first), moves: 0 };
  }

  /** The state after a move, or null if it cannot be made. */
  step(state, move) {
    const cell = beside(this.level, state.at, move);
    if (cell === null) return null;
    if (this.canEnter(state, cell)) return this.enter(state, cell);
    const { deadly, name } = this.tile(cell);
    if (!deadly) return null;
    return { ...state, at: cell, moves: state.moves + 1, lost: `You stepped on ${name}.` };
  }

  /** Why a move cannot be made, where the board does not show it: words, and a sprite. */
  refusal(state, move) {
    const cell = beside(this.level, state.at, move);
    if (cell === null) return null;
    const needing = (key) => [`Locked: you need the ${this.game.tiles[key].name}.`, key];
    if (this.isLocked(state, cell)) return needing(this.tile(cell).key);
    if (this.canEnter(state, cell) || !this.level.stops.includes(this.place(cell))) return null;
    const next = this.level.stops[state.reached];
    if (this.tile(next).isKey) return needing(this.index(next));
    return [`Shut until you reach the ${this.tile(next).name}.`, this.index(next)];
  }

  /** Whether a cell can be crossed. A stop can, once it has been reached. */
  isOpen(state, cell) {
    const isPassed = this.level.stops.slice(0, state.reached).includes(this.place(cell));
    return (this.tile(cell).open || isPassed) && !this.isLocked(state, cell);
  }

  canEnter(state, cell) {
    const isNext = this.level.stops[state.reached] === this.place(cell);
    return isNext ? !this.isLocked(state, cell) : this.isOpen(state, cell);
  }

  isLocked(state, cell) {
    const { key, usesKey } = this.tile(cell);
    if (key === null) return false;
    if (!usesKey) return !state.keys.some((found) => this.index(found) === key);
    return !state.opened.includes(this.place(cell)) && this.held(state, key) <= 0;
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
      moves: state.moves + 1,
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
    if (state.lost) return `${state.lost} Undo, or restart.`;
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
