// The game in hand: the open level, its attempt, and what each control does to them.

const RULES = { walk: Walk, platformer: Platformer, sokoban: Sokoban };
const LONGEST_THOUGHT_SECONDS = 30; // A longer wait before a move is a break, and counts as this.

const rulesOf = (game, number) => new RULES[game.mode](game, game.levels[number]);

class Play {
  constructor(records, onFrame) {
    Object.assign(this, { records, film: new Film(onFrame), facing: "r", whole: false });
    this.open(records.read("open") ?? 0);
  }

  open(number) {
    this.dismiss();
    const rules = rulesOf(this.records.game, number);
    const attempt = new Attempt(rules, this.records.all[number].attempt);
    Object.assign(this, { number, rules, attempt, lastMoved: performance.now() });
    this.records.write("open", number);
  }

  /** Put away whatever is in front of the attempt. */
  dismiss() {
    this.film.stop();
    this.aim = this.refusal = null;
  }

  /** Walk, climb or aim in a direction. Up, with nothing to climb, begins a jump. */
  steer(direction) {
    const { rules, attempt } = this;
    if (this.film.isSolution) return this.dismiss();
    if (this.aim) return this.aim.shift(direction);
    if ("lr".includes(direction)) this.facing = direction;
    const mayJump = direction === "u" && rules.game.arcs?.length && !attempt.isOver;
    if (mayJump && !rules.step(attempt.state, "u")) this.jump();
    else this.move(direction);
  }

  /** Begin to aim a jump, or make the one that is aimed. */
  jump() {
    if (this.aim) return this.move(this.aim.chosen.arc);
    this.dismiss();
    if (this.attempt.isOver) return;
    const aim = new Aim(this.rules, this.attempt.state, this.facing);
    if (aim.chosen) this.aim = aim;
    else this.refusal = ["You cannot jump from here."];
  }

  /** Move towards a tap, or make the jump that it is on. It is given as its offset from any cell. */
  tap(offsetFrom) {
    if (!this.aim) return this.steer(moveAlong(...offsetFrom(this.attempt.state.at ?? 0)));
    const meant = this.aim.tapped((cell) => Math.hypot(...offsetFrom(cell)));
    if (meant) this.move(meant.arc);
    else this.dismiss();
  }

  move(move) {
    const { attempt } = this;
    this.dismiss();
    if (attempt.play(move)) {
      this.recordMove();
      if (attempt.state.trail?.length > 2) this.film.showFlight(attempt.state.trail.slice(1));
    } else if (!attempt.isOver) this.refusal = this.rules.refusal(attempt.state, move);
  }

  recordMove() {
    const { records, number, attempt } = this;
    const { tries = 0, seconds = 0, won = false, moves = Infinity } = records.all[number];
    const thought = Math.min((performance.now() - this.lastMoved) / 1000, LONGEST_THOUGHT_SECONDS);
    this.lastMoved = performance.now();
    const win = { won: true, moves: Math.min(moves, attempt.state.moves), gave_up: undefined };
    records.update(number, {
      attempt: attempt.moves,
      tries: tries + (attempt.moves.length === 1),
      seconds: Number((seconds + thought).toFixed(2)),
      ...(attempt.state.won ? win : { won }),
    });
  }

  undo() {
    if (this.aim || this.film.isSolution) this.dismiss();
    else this.rewind(this.attempt.moves.length - 1);
  }

  rewind(count) {
    this.dismiss();
    this.attempt.rewind(count);
    this.records.update(this.number, { attempt: this.attempt.moves });
  }

  /** Show the solution, or stop showing it. */
  watch() {
    const wasShown = this.film.isSolution;
    this.dismiss();
    if (!wasShown) this.film.showSolution(this.rules);
  }
}
