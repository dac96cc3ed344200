
// Drawing a level on the canvas.

const LARGEST_CELL = 72;
const SMALLEST_CELL = 24; // A level that would need smaller ones scrolls with the player.

class Board {
  constructor(canvas, atlas, game) {
    Object.assign(this, { canvas, atlas, game });
  }

  /** Draw a state, and return whether the level is too large to be played whole. */
  draw(rules, state, whole) {
    const { canvas } = this;
    const { width, height, walls: [margin, below] } = rules.level;
    const [columns, rows] = [width + 2 * margin, height + margin + below];
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const fitting = Math.min(canvas.width / columns, canvas.height / rows);
    const least = whole ? 1 : SMALLEST_CELL * devicePixelRatio;
    const side = Math.floor(Math.max(least, Math.min(fitting, LARGEST_CELL * devicePixelRatio)));

    const focus = state.at ?? 0;
    const player = [margin + (focus % width) + 0.5, margin + Math.floor(focus / width) + 0.5];
    const left = scrolled(canvas.width, columns * side, player[0] * side);
    const top = scrolled(canvas.height, rows * side, player[1] * side);
    this.player = [left + player[0] * side, top + player[1] * side].map((at) => at / devicePixelRatio);

    const pen = canvas.getContext("2d");
    const { image } = rules.level;
    if (image) {
      pen.imageSmoothingEnabled = columns * side < image.naturalWidth;
      pen.drawImage(image, left, top, columns * side, rows * side);
    }
    pen.imageSmoothingEnabled = side < this.atlas.naturalHeight;
    for (const row of inView(top, side, rows, canvas.height)) {
      for (const column of inView(left, side, columns, canvas.width)) {
        for (const sprite of this.sprites(rules, state, column - margin, row - margin)) {
          this.stamp(pen, sprite, left + column * side, top + row * side, side);
        }
      }
    }
    return fitting < SMALLEST_CELL * devicePixelRatio;
  }

  sprites(rules, state, x, y) {
    const { width, height, backdrop, image } = rules.level;
    if (x < 0 || x >= width || y < 0 || y >= height) return [this.game.floor, this.game.wall];
    const cell = y * width + x;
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

/** Where a level begins along one axis: centred if it fits, or else with its focus in view. */
function scrolled(view, length, focus) {
  if (length <= view) return Math.round((view - length) / 2);
  return Math.round(Math.min(0, Math.max(view - length, view / 2 - focus)));
}

function* inView(start, side, count, view) {
  const end = Math.min(count, Math.ceil((view - start) / side));
  for (let index = Math.max(0, Math.floor(-start / side)); index < end; index++) yield index;
}
