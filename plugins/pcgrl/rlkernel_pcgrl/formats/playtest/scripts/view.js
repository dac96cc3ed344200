// What the page shows of the game in hand.

const counted = (moves) => `${moves} ${moves === 1 ? "move" : "moves"}`;

function showLevel({ number, rules: { game, level } }) {
  element("level").textContent = `Level ${number + 1} of ${game.levels.length}`;
  const length = level.solution && `Can be solved in ${counted(level.solution.length)}`;
  element("caption").textContent = [length, level.faults].filter(Boolean).join("; ");
  element("previous").disabled = number === 0;
  element("next").disabled = number === game.levels.length - 1;
  element("watch").disabled = !level.solution;
}

function showPlay(play, board) {
  const { rules, attempt, film, aim, refusal, whole } = play;
  const state = film.state ?? attempt.state;
  setText(element("status"), statusOf(play, state));
  element("status").className = state.won ? "won" : state.lost ? "lost" : "";
  const [words, sprite] = hintOf(play);
  setText(element("hint"), words);
  element("hint").className = refusal ? "refusal" : "";
  element("hint-icon").replaceChildren(...(sprite === undefined ? [] : [board.icon(sprite)]));
  element("moves").textContent = `Moves: ${state.moves}`;
  const carried = rules.carried(state).flatMap(([sprite, label]) => [board.icon(sprite), label]);
  element("carried").replaceChildren(...carried);
  element("watch").classList.toggle("watching", film.isSolution);
  element("restart").disabled = !attempt.moves.length && !aim && !film.isSolution;
  element("undo").disabled = element("restart").disabled;
  element("overview").ariaPressed = whole;
  element("overview").disabled = !board.draw(rules, state, whole);
  if (aim) board.drawAim(aim);
}

function showRecords(records) {
  const tally = `${records.count(({ won }) => won)} solved, ${records.count(isMarked)} marked`;
  for (const each of document.querySelectorAll(".tally")) each.textContent = tally;
  for (const each of document.querySelectorAll(".save")) each.disabled = !records.count(hasAnythingToSave);
  for (const each of document.querySelectorAll(".unkept")) each.hidden = records.isKept;
}

/** A screen reader says a live region again whenever its text is set. */
function setText(region, text) {
  if (region.textContent !== text) region.textContent = text;
}

function statusOf({ rules, film }, state) {
  const { solution } = rules.level;
  if (state.at === undefined) return "This level has no start.";
  if (film.isSolution) return state.won ? "That is the solution." : "Showing the solution.";
  if (!state.won) return rules.task(state);
  const best = solution && solution.length < state.moves ? ` It can be done in ${solution.length}.` : "";
  return `Solved in ${counted(state.moves)}!${best}`;
}

/** The line under the status: words, and any sprite that goes with them. */
function hintOf({ rules: { game, level }, aim, refusal }) {
  if (refusal) return refusal;
  if (aim) return ["Aim with the arrows and jump, or tap a dot."];
  const hasMonsters = game.tiles.some(({ isHarmless }, tile) => isHarmless && level.tiles.includes(pack(tile)));
  return [hasMonsters ? "Monsters are harmless here: walk through them." : ""];
}
