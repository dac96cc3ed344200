// The rules of Sokoban, with the same methods as Walk's.

/** Push every crate onto a target. */
class Sokoban {
  constructor(game, level) {
    Object.assign(this, { game, level });
    this.targets = cellsWhere(level, (tile) => game.targets.includes(tile));
  }

  start() {
    const crates = cellsWhere(this.level, (tile) => this.game.crates.includes(tile));
    return this.arranged(this.level.stops[0], crates, 0);
  }

  arranged(at, crates, moves) {
    const loose = crates.filter((cell) => !this.targets.includes(cell)).length;
    return { at, crates, moves, loose, won: crates.length > 0 && !loose };
  }

  isFloor(cell) {
    return cell !== null && unpack(this.level.tiles, cell) !== this.game.wall;
  }

  step(state, move) {
    const cell = beside(this.level, state.at, move);
    if (!this.isFloor(cell)) return null;
    if (!state.crates.includes(cell)) return { ...state, at: cell, moves: state.moves + 1 };
    const beyond = beside(this.level, cell, move);
    if (!this.isFloor(beyond) || state.crates.includes(beyond)) return null;
    const crates = state.crates.map((crate) => (crate === cell ? beyond : crate));
    return this.arranged(cell, crates, state.moves + 1);
  }

  refusal() {
    return null;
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
