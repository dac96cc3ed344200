// One try at a level.

class Attempt {
  /** Begin a level, and make again the moves that were kept. */
  constructor(rules, moves = []) {
    Object.assign(this, { rules, states: [rules.start()], moves: [] });
    moves.every((move) => this.play(move));
  }

  get state() {
    return this.states.at(-1);
  }

  get isOver() {
    return Boolean(this.state.at === undefined || this.state.won || this.state.lost);
  }

  /** Make a move, and return whether it could be made. */
  play(move) {
    const next = !this.isOver && this.rules.step(this.state, move);
    if (!next) return false;
    this.states.push(next);
    this.moves.push(move);
    return true;
  }

  /** Take back all but the first so many moves. */
  rewind(count) {
    this.moves.length = Math.max(0, count);
    this.states.length = this.moves.length + 1;
  }
}
