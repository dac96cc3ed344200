// States that are shown one after another, in front of the attempt, which they leave as it is.

const FLIGHT_MILLISECONDS = 35; // For each cell of a jump or a fall.
const STEP_MILLISECONDS = 130;
const LONGEST_SOLUTION_MILLISECONDS = 40_000;
const LAST_STEP_MILLISECONDS = 1000;

class Film {
  constructor(onChange) {
    Object.assign(this, { onChange, state: null, isSolution: false });
  }

  showFlight(trail) {
    this.run(trail, FLIGHT_MILLISECONDS, 0);
  }

  showSolution(rules) {
    // A solution lists every cell of its jumps and falls, so it is followed with no gravity.
    const weightless = rules instanceof Platformer ? new Walk(rules.game, rules.level) : rules;
    const { states } = new Attempt(weightless, [...rules.level.solution]);
    const pace = Math.min(STEP_MILLISECONDS, LONGEST_SOLUTION_MILLISECONDS / states.length);
    this.isSolution = true;
    this.run(states, pace, LAST_STEP_MILLISECONDS);
  }

  run(states, pace, pauseAtEnd, index = 0) {
    if (index === states.length) this.stop();
    else {
      this.state = states[index];
      const wait = index === states.length - 1 ? pauseAtEnd : pace;
      this.timer = setTimeout(() => this.run(states, pace, pauseAtEnd, index + 1), wait);
    }
    this.onChange();
  }

  stop() {
    clearTimeout(this.timer);
    Object.assign(this, { state: null, isSolution: false });
  }
}
