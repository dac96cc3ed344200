// Makes levels from a pack.json that `rlkernel pcgrl pack` wrote. It runs in browsers and in Node.
//
//   import { generate } from "./levels.mjs";
//   const pack = await (await fetch("pack.json")).json();
//   const { rows, stats } = generate(pack, 42);

const FORMAT = 1;

/**
 * Returns the level of a seed, which is the same in every language.
 *
 * @param {object} pack The parsed pack.json.
 * @param {number} seed A whole number from 0 to 2 ** 32 - 1.
 * @param {Record<string, number>} targets Values for some of `pack.statistics`. The level is
 *   drawn from the layouts that are nearest to them.
 * @returns {{rows: string[], stats: Record<string, number>, layers?: object[], objects?: object[]}}
 *   `rows` hold the game's symbols. A pack with art gives `layers` and `objects` too.
 */
export function generate(pack, seed, targets = {}) {
  if (pack?.format !== FORMAT) {
    throw new TypeError(`expected a parsed pack.json of format ${FORMAT}`);
  }
  if (!Number.isInteger(seed) || seed < 0 || seed >= 2 ** 32) {
    throw new RangeError(`a seed is a whole number from 0 to 4294967295, not ${seed}`);
  }
  const below = mulberry32(seed);
  const layouts = nearest(pack, targets);
  const layout = layouts[below(layouts.length)];
  const stats = Object.fromEntries(pack.statistics.map((name, i) => [name, layout.stats[i]]));
  const stamps = [];
  const rows = fill(pack, layout, below, stamps);
  return { rows, stats, ...(pack.art && paint(pack.art, layout, stamps)) };
}

function nearest(pack, targets) {
  const wanted = Object.entries(targets).map(([name, value]) => {
    const column = pack.statistics.indexOf(name);
    if (column < 0) {
      throw new RangeError(`unknown statistic ${name}; the pack has ${pack.statistics.join(", ")}`);
    }
    if (!Number.isInteger(value)) {
      throw new RangeError(`the target for ${name} must be a whole number, not ${value}`);
    }
    return { column, value };
  });
  if (wanted.length === 0) return pack.layouts;
  const gaps = pack.layouts.map(({ stats }) =>
    wanted.reduce((sum, { column, value }) => sum + Math.abs(stats[column] - value), 0),
  );
  const least = gaps.reduce((a, b) => Math.min(a, b));
  return pack.layouts.filter((_, i) => gaps[i] === least);
}

// With art, it also adds to `stamps` each patch, with its left, top and width in cells.
function fill(pack, { width, height, slots }, below, stamps) {
  const cells = Array.from({ length: height }, () => Array(width).fill(pack.background));
  for (const [left, top, pool, items] of slots) {
    const choices = pack.pools[pool].map((i) => pack.choices[i]);
    const [piece, , sites, ...marks] = weighted(choices, below);
    const rows = pack.pieces[piece].map((row) => [...row]);
    const across = rows[0].length;
    if (pack.art) stamps.push([pack.art.pieces[piece], left, top, across]);
    const taken = [];
    const vacant = (list) => pack.sites[list].filter((site) => !taken.includes(site));
    for (const item of items) {
      const marked = vacant(marks[pack.items.indexOf(item)]);
      const free = marked.length > 0 ? marked : vacant(sites);
      const site = free[below(free.length)];
      taken.push(site);
      const [x, y] = [site % across, Math.floor(site / across)];
      rows[y][x] = item;
      const forms = pack.art?.items[item];
      const cell = (top + y) * width + left + x;
      if (forms) stamps.push([forms[cell % forms.length], left + x, top + y, 1]);
    }
    rows.forEach((row, y) => row.forEach((symbol, x) => (cells[top + y][left + x] = symbol)));
  }
  return cells.map((row) => row.join(""));
}

function paint(art, { width, height }, stamps) {
  const layers = art.layers.map((layer) => ({ ...layer, tiles: Array(width * height).fill(0) }));
  const objects = [];
  for (const [[spelled, things], left, top, across] of stamps) {
    spelled.forEach((text, layer) =>
      text.match(/\d+/g)?.forEach((tile, cell) => {
        const [x, y] = [left + (cell % across), top + Math.floor(cell / across)];
        layers[layer].tiles[y * width + x] = Number(tile);
      }),
    );
    for (const thing of things) {
      const [x, y] = [thing.x + left * art.tile_size[0], thing.y + top * art.tile_size[1]];
      objects.push({ ...structuredClone(thing), x, y });
    }
  }
  return { layers, objects };
}

function weighted(choices, below) {
  let left = below(choices.reduce((sum, choice) => sum + choice[1], 0));
  return choices.find((choice) => (left -= choice[1]) < 0);
}

// Tommy Ettinger's generator. The function that it returns draws a whole number below `count`.
function mulberry32(state) {
  return (count) => {
    state = (state + 0x6d2b79f5) >>> 0;
    let bits = Math.imul(state ^ (state >>> 15), state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) % count;
  };
}
