// The rules under gravity, as grid/moves.py has them. Each cell that is passed is one move.

/** A move is a direction, or a jump's row in the game's arcs. A state's trail is how it came about. */
class Platformer extends Walk {
  start() {
    const state = super.start();
    return state.at === undefined ? state : this.fall([state]);
  }

  step(state, move) {
    if (typeof move === "number") return this.jumps(state).find(({ arc }) => arc === move)?.after ?? null;
    const isPossible = move === "u" ? this.tile(state.at).climbable : move === "d" || this.isHeld(state);
    const next = isPossible ? super.step(state, move) : null;
    return next && this.fall([state, next]);
  }

  stands(state) {
    const cell = beside(this.level, state.at, "d");
    if (cell === null) return !this.game.pit;
    const isAtopLadder = this.tile(cell).climbable && !this.tile(state.at).climbable;
    const isSolid = this.tile(cell).solid && !this.isOpen(state, cell);
    return isAtopLadder || isSolid || this.isLocked(state, cell);
  }

  isHeld(state) {
    const { climbable, hangable } = this.tile(state.at);
    return climbable || hangable || this.stands(state);
  }

  /** The state in which the player comes to rest, after the states of a trail. */
  fall(trail) {
    let state = trail.at(-1);
    while (!state.won && !state.lost && !this.isHeld(state)) {
      const isOverPit = beside(this.level, state.at, "d") === null;
      const next = isOverPit ? { ...state, lost: "You fell into the pit." } : super.step(state, "d");
      if (!next) break;
      trail = [...trail, (state = next)];
    }
    return { ...state, trail };
  }

  /** Every jump that can be made: its arc, the cell on which it ends, and the state after it. */
  jumps(state) {
    const { arcs } = this.game;
    const [x, y] = columnAndRow(this.level, state.at);
    const [found, trail] = [[], [state]];
    for (let arc = this.stands(state) ? 0 : arcs.length; arc < arcs.length; ) {
      const [down, across, made, afterSubtree] = arcs[arc];
      const end = cellAt(this.level, x + across, y + down);
      trail.length = made; // Arcs come in pre-order, so what is left is this one's beginning.
      const there = end !== null && this.canEnter(state, end) && this.enter(trail.at(-1), end);
      if (there) found.push({ arc, end, after: this.fall([...trail, there]) });
      const goesOn = there && !there.won && this.isOpen(state, end);
      if (goesOn) trail.push(this.passing(trail.at(-1), there));
      arc = goesOn ? arc + 1 : afterSubtree;
    }
    return found;
  }

  /** In flight treasure is taken, but a key or a stop counts only for a jump that ends on it. */
  passing(before, there) {
    const counts = there.reached > before.reached || there.keys.length > before.keys.length;
    return counts ? { ...before, at: there.at, moves: there.moves } : there;
  }
}
