// Joining the parts to each other and to the page's controls.

const game = JSON.parse(element("data").textContent);
const records = new Records(game);
const play = new Play(records, show);
const board = new Board(element("board"), element("atlas"), game);
const marks = new MarkControls(records, play.number);
const gallery = new Gallery(element("gallery"), records, element("atlas"), openLevel);

const BUTTONS = {
  "[data-move]": ({ currentTarget }) => play.steer(currentTarget.dataset.move),
  "#jump": () => play.jump(),
  "#undo": () => play.undo(),
  "#restart": () => play.rewind(0),
  "#watch": () => play.watch(),
  "#overview": () => (play.whole = !play.whole),
  "#previous": () => openLevel(play.number - 1),
  "#next": () => openLevel(play.number + 1),
  "#all": () => gallery.open(play.number),
  "#close": () => gallery.dialog.close(),
  ".save": () => records.save(),
};

function openLevel(number) {
  play.open(number);
  marks.number = number;
  loadArt(play.rules.level).then(show);
}

function show() {
  marks.show();
  showRecords(records);
  showLevel(play);
  showPlay(play, board);
}

/** Make a listener that shows what its action did. */
const shown = (action) => (input) => {
  action(input);
  show();
};

function setUp() {
  element("marks").append(marks.element);
  element("jump").hidden = !game.arcs?.length;
  game.tiles.forEach((tile, sprite) => {
    const entry = element("legend").appendChild(document.createElement("li"));
    entry.append(board.icon(sprite), tile.name);
  });
  labelKeys();

  for (const [selector, action] of Object.entries(BUTTONS)) {
    for (const button of document.querySelectorAll(selector)) button.addEventListener("click", shown(action));
  }
  const onMove = shown((direction) => play.steer(direction));
  const onTap = shown((point) => play.tap((cell) => board.offset(cell, point)));
  listenToKeys({ onMove, onEscape: shown(() => play.dismiss()) });
  listenToPointer(element("board"), { onMove, onTap });
  records.addEventListener("change", () => {
    marks.show();
    showRecords(records);
  });
  addEventListener("beforeunload", (event) => {
    if (!records.isKept && !records.isSaved) event.preventDefault();
  });

  openLevel(play.number);
  new ResizeObserver(show).observe(element("board"));
}

addEventListener("load", setUp);
