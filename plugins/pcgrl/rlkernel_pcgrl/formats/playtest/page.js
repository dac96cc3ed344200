
// The controls.

const SWIPE = 28; // Pixels for each move.
const STEP_MILLISECONDS = 130;
const LONGEST_REPLAY_MILLISECONDS = 40_000;
const MOVE_KEYS = {
  ArrowUp: "u", ArrowDown: "d", ArrowLeft: "l", ArrowRight: "r",
  KeyW: "u", KeyS: "d", KeyA: "l", KeyD: "r", // By place, so that any layout has the same four.
};
const BUTTON_KEYS = {
  z: "undo", u: "undo", backspace: "undo",
  r: "restart", v: "watch", m: "overview", n: "next", p: "previous",
};

const element = (id) => document.getElementById(id);
const game = JSON.parse(element("data").textContent);
const isReplay = game.mode === "replay";
const board = new Board(element("board"), element("atlas"), game);
const fewestMoves = new Map(); // Of each level that the player has solved.
let number, rules, states, timer, wasShown;
let whole = false;

function open(wanted) {
  number = Math.min(Math.max(wanted, 0), game.levels.length - 1);
  const level = game.levels[number];
  if (level.picture) level.image ??= Object.assign(new Image(), { src: level.picture, onload: show });
  rules = new (game.mode === "sokoban" ? Sokoban : Walk)(game, level);
  restart();
}

function restart() {
  [states, wasShown] = [[rules.start()], false];
  pause();
}

function pause() {
  clearInterval(timer);
  timer = null;
  show();
}

function advance(move) {
  const state = states.at(-1);
  const isOver = state.at === undefined || state.won || state.lost;
  const next = move && !isOver && rules.step(state, move);
  if (next) states.push(next);
  return Boolean(next);
}

const nextOfSolution = () => rules.level.solution?.[states.length - 1];

function undo() {
  if (states.length > 1) states.pop();
  pause();
}

/** Make the player's move. A platformer only goes back and forth along its route. */
function play(move) {
  if (isReplay && "lu".includes(move)) return undo();
  advance(isReplay ? nextOfSolution() : move);
  if (states.at(-1).won && !isReplay && !wasShown) {
    fewestMoves.set(number, Math.min(fewestMoves.get(number) ?? Infinity, states.length - 1));
    element("level").options[number].text = `Level ${number + 1} ✓ ${fewestMoves.get(number)}`;
  }
  pause();
}

function watch() {
  if (timer) return pause();
  if (!isReplay || states.at(-1).won) restart();
  wasShown = true;
  const pace = Math.min(STEP_MILLISECONDS, LONGEST_REPLAY_MILLISECONDS / rules.level.solution.length);
  timer = setInterval(() => (advance(nextOfSolution()) && nextOfSolution() ? show() : pause()), pace);
  show();
}

function status(state) {
  const { solution } = rules.level;
  if (state.at === undefined) return "This level has no start.";
  if (isReplay && !solution) return "This level has no route to replay.";
  if (!state.won) return rules.task(state);
  if (isReplay || wasShown) return `That is the ${isReplay ? "route" : "solution"}.`;
  const moves = states.length - 1;
  const best = solution && solution.length < moves ? ` It can be done in ${solution.length}.` : "";
  return `Solved in ${moves} ${moves === 1 ? "move" : "moves"}!${best}`;
}

function show() {
  const state = states.at(-1);
  element("level").selectedIndex = number;
  element("caption").textContent = rules.level.caption;
  element("solved").textContent = isReplay ? "" : `${fewestMoves.size} of ${game.levels.length} solved`;
  element("status").textContent = status(state);
  element("status").className = state.won ? "won" : state.lost ? "lost" : "";
  element("moves").textContent = `Moves: ${states.length - 1}`;
  const carried = rules.carried(state).flatMap(([sprite, label]) => [board.icon(sprite), label]);
  element("carried").replaceChildren(...carried);
  const watching = isReplay ? "Play the route" : "Watch the solution";
  element("watch").firstChild.textContent = timer ? "Stop" : watching;
  element("watch").disabled = !rules.level.solution;
  element("undo").disabled = element("restart").disabled = states.length === 1;
  element("previous").disabled = number === 0;
  element("next").disabled = number === game.levels.length - 1;
  element("overview").ariaPressed = whole;
  element("overview").disabled = !board.draw(rules, state, whole);
}

const moveAlong = (dx, dy) => (Math.abs(dx) > Math.abs(dy) ? "lr"[+(dx > 0)] : "ud"[+(dy > 0)]);

/** A drag moves once for each stretch of it, and a tap moves once towards the finger. */
function listenToPointer(canvas) {
  let from = null;
  canvas.addEventListener("pointerdown", (event) => {
    from = { x: event.offsetX, y: event.offsetY, isTap: true };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", ({ offsetX: x, offsetY: y }) => {
    if (!from || Math.hypot(x - from.x, y - from.y) < SWIPE * (from.isTap ? 1 : 2)) return;
    play(moveAlong(x - from.x, y - from.y));
    from = { x, y, isTap: false };
  });
  canvas.addEventListener("pointerup", () => {
    if (from?.isTap) play(moveAlong(from.x - board.player[0], from.y - board.player[1]));
    from = null;
  });
  canvas.addEventListener("pointercancel", () => (from = null));
}

function listenToKeys(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === element("level")) return;
  // A letter that names a button goes before its place on the keyboard.
  const [button, move] = [BUTTON_KEYS[event.key.toLowerCase()], MOVE_KEYS[event.code]];
  if (button) element(button).click();
  else if (move) play(move);
  if (button || move) event.preventDefault();
}

function setUp() {
  element("level").append(...game.levels.map((_, index) => new Option(`Level ${index + 1}`)));
  element("level").addEventListener("change", ({ target }) => {
    target.blur(); // Or the arrow keys would go on choosing levels.
    open(target.selectedIndex);
  });
  const actions = {
    undo, restart, watch,
    previous: () => open(number - 1),
    next: () => open(number + 1),
    overview: () => {
      whole = !whole;
      show();
    },
  };
  for (const [id, action] of Object.entries(actions)) element(id).addEventListener("click", action);
  for (const button of element("pad").children) {
    button.addEventListener("click", () => play(button.dataset.move));
  }
  element("help").textContent = isReplay
    ? "Play the route, or step along it with ← and →. N and P change the level."
    : "Move with the arrow keys or WASD, or swipe or tap the board. N and P change the level.";
  game.tiles.forEach((tile, sprite) => {
    const entry = element("legend").appendChild(document.createElement("li"));
    entry.append(board.icon(sprite), tile.name);
  });
  document.addEventListener("keydown", listenToKeys);
  listenToPointer(element("board"));
  open(0);
  new ResizeObserver(show).observe(element("board"));
}

addEventListener("load", setUp);
