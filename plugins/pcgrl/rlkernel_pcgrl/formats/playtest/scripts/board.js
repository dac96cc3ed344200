// Drawing a level on a canvas.

const LARGEST_CELL = 72;
const SMALLEST_CELL = 24; // A level that would need smaller ones scrolls with the player.
const AIM_COLOUR = "#e0218a";

class Board {
  constructor(canvas, atlas, game) {
    Object.assign(this, { canvas, atlas, game });
  }

  /** Draw a state, and return whether the level is too large to be played whole. */
  draw(rules, state, whole) {
    const { canvas } = this;
    const [columns, rows] = extent(rules.level);
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const fitting = Math.min(canvas.width / columns, canvas.height / rows);
    const least = whole ? 1 : SMALLEST_CELL * devicePixelRatio;
    const side = Math.floor(Math.max(least, Math.min(fitting, LARGEST_CELL * devicePixelRatio)));
    const [x, y] = columnAndRow(rules.level, state.at ?? 0).map((at) => at + rules.level.walls[0] + 0.5);
    const left = scrolled(canvas.width, columns * side, x * side);
    const top = scrolled(canvas.height, rows * side, y * side);
    this.paint(rules, state, { left, top, side });
    return fitting < SMALLEST_CELL * devicePixelRatio;
  }

  /** Draw a whole level as it starts, on a canvas of its own shape, for CSS to scale. */
  drawThumbnail(rules) {
    const [columns, rows] = extent(rules.level);
    const side = Math.max(1, Math.ceil((this.canvas.clientWidth * devicePixelRatio) / columns));
    Object.assign(this.canvas, { width: columns * side, height: rows * side });
    this.paint(rules, rules.start(), { left: 0, top: 0, side });
  }

  /** Draw a dot where each jump ends, and the path of the chosen one. */
  drawAim({ jumps, chosen }) {
    const pen = this.canvas.getContext("2d");
    const { side } = this.view;
    const dot = (cell, radius, colour) => {
      pen.fillStyle = colour;
      pen.beginPath();
      pen.arc(...this.centre(cell), radius * side, 0, 2 * Math.PI);
      pen.fill();
    };
    for (const { end } of jumps) {
      dot(end, 0.15, "#22202b");
      dot(end, 0.1, "white");
    }
    Object.assign(pen, { strokeStyle: AIM_COLOUR, lineWidth: side / 8, lineJoin: "round" });
    pen.beginPath();
    for (const { at } of chosen.after.trail) pen.lineTo(...this.centre(at));
    pen.stroke();
    dot(chosen.end, 0.28, AIM_COLOUR);
  }

  /** The middle of a cell as it was last drawn, in the canvas's own pixels. */
  centre(cell) {
    const { level, left, top, side } = this.view;
    const [x, y] = columnAndRow(level, cell).map((at) => at + level.walls[0] + 0.5);
    return [left + x * side, top + y * side];
  }

  /** How many cells right of and below the middle of a cell a point in CSS pixels is. */
  offset(cell, point) {
    return this.centre(cell).map((at, axis) => (point[axis] * devicePixelRatio - at) / this.view.side);
  }

  paint(rules, state, { left, top, side }) {
    const { level } = rules;
    this.view = { level, left, top, side };
    const [[columns, rows], [margin]] = [extent(level), level.walls];
    const pen = this.canvas.getContext("2d");
    if (level.image) {
      pen.imageSmoothingEnabled = columns * side < level.image.naturalWidth;
      pen.drawImage(level.image, left, top, columns * side, rows * side);
    }
    pen.imageSmoothingEnabled = side < this.atlas.naturalHeight;
    for (const row of inView(top, side, rows, this.canvas.height)) {
      for (const column of inView(left, side, columns, this.canvas.width)) {
        for (const sprite of this.sprites(rules, state, column - margin, row - margin)) {
          this.stamp(pen, sprite, left + column * side, top + row * side, side);
        }
      }
    }
  }

  sprites(rules, state, x, y) {
    const { backdrop, image } = rules.level;
    const cell = cellAt(rules.level, x, y);
    if (cell === null) return [this.game.floor, this.game.wall];
    const hero = cell === state.at ? [this.game.hero] : [];
    const terrain = image ? [] : [unpack(backdrop, cell)];
    return [...terrain, ...rules.sprites(state, cell), ...hero];
  }

  stamp(pen, sprite, x, y, side) {
    const own = this.atlas.naturalHeight;
    pen.drawImage(this.atlas, sprite * own, 0, own, own, x, y, side, side);
  }

  /** One tile, as an element to put among text. */
  icon(sprite) {
    const icon = document.createElement("canvas");
    icon.width = icon.height = this.atlas.naturalHeight;
    icon.className = "icon";
    icon.title = this.game.tiles[sprite].name;
    this.stamp(icon.getContext("2d"), sprite, 0, 0, icon.width);
    return icon;
  }
}

/** Decode a level's art, if it has any. That is put off until the level is first drawn. */
async function loadArt(level) {
  if (!level.picture) return;
  level.image ??= Object.assign(new Image(), { src: level.picture });
  await level.image.decode();
}

/** A level's columns and rows, with the wall that is drawn round it. */
function extent({ width, height, walls: [margin, below] }) {
  return [width + 2 * margin, height + margin + below];
}

/** Where a level begins along one axis: centred if it fits, or else with its focus in view. */
function scrolled(view, length, focus) {
  if (length <= view) return Math.round((view - length) / 2);
  return Math.round(Math.min(0, Math.max(view - length, view / 2 - focus)));
}

function* inView(start, side, count, view) {
  const end = Math.min(count, Math.ceil((view - start) / side));
  for (let index = Math.max(0, Math.floor(-start / side)); index < end; index++) yield index;
}
