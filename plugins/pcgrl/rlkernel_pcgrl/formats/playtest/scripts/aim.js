// Choosing one of a platformer's jumps, by the cell on which it ends.

const TAP_REACH = 1; // Cells from a tap within which a jump is meant.

const leastBy = (items, cost) => items.toSorted((a, b) => cost(a) - cost(b))[0];

class Aim {
  /** The first choice is a jump that wins, or else the safe one that goes farthest ahead. */
  constructor(rules, state, facing) {
    this.level = rules.level;
    // Of the jumps to one cell, the one that takes most treasure is offered, or else the shortest.
    const loot = ({ after }) => after.taken.filter((cell) => rules.tile(cell).isTreasure).length;
    const worstFirst = rules.jumps(state).sort((a, b) => loot(a) - loot(b) || b.after.moves - a.after.moves);
    this.jumps = [...new Map(worstFirst.map((jump) => [jump.end, jump])).values()];
    const safe = this.jumps.filter(({ after }) => !after.lost);
    const shortness = ({ end }) => {
      const [along, , down] = this.seenFrom(state.at, end, facing);
      return down - along * this.level.height;
    };
    this.chosen = safe.find(({ after }) => after.won) ?? leastBy(safe.length ? safe : this.jumps, shortness);
  }

  /** How far a cell is from another along a direction, to either side of it, and downwards. */
  seenFrom(from, cell, direction) {
    const [[x, y], [fromX, fromY]] = [cell, from].map((each) => columnAndRow(this.level, each));
    const [dx, dy, [right, down]] = [x - fromX, y - fromY, DIRECTIONS[direction]];
    return [dx * right + dy * down, Math.abs(dx * down + dy * right), dy];
  }

  /** Choose the nearest jump that ends further in a direction, if there is one. */
  shift(direction) {
    const seen = ({ end }) => this.seenFrom(this.chosen.end, end, direction);
    const ahead = this.jumps.filter((jump) => seen(jump)[0] > 0);
    this.chosen = leastBy(ahead, (jump) => seen(jump)[0] + 2 * seen(jump)[1]) ?? this.chosen;
  }

  /** The jump that a tap means, if any, given each cell's distance from the tap. */
  tapped(distance) {
    const near = this.jumps.filter(({ end }) => distance(end) <= TAP_REACH);
    return leastBy(near, ({ end }) => distance(end));
  }
}
