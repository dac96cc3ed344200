// A small roguelike, whose floors come from a pack. The address may give a seed: ?seed=42.

import { generate } from "./levels/levels.mjs";

const pack = await (await fetch("levels/pack.json")).json();
const { floor, wall, block, water, player, key, door, boss, treasure, monster } = pack.tiles;
const COLOURS = {
  [wall]: "#464a60",
  [block]: "#8c90a4",
  [water]: "#4f9fe6",
  [door]: "#9a5b23",
  [player]: "#1f8a4c",
  [key]: "#c99700",
  [boss]: "#7a1fa2",
  [treasure]: "#e06c00",
  [monster]: "#c62828",
};
const STEPS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };
const SIDE = 16;
const HEALTH = 10;

const given = new URLSearchParams(location.search).get("seed");
const seed = Number(given ?? Math.random() * 2 ** 32) >>> 0;
let cells, hero;

function enter(number, gold) {
  // The difficulty curve: the boss lies one room deeper on each floor, as far as the pack goes.
  const { rows } = generate(pack, (seed + number - 1) >>> 0, { depth: 4 + number });
  cells = rows.map((row) => [...row]);
  const y = cells.findIndex((row) => row.includes(player));
  hero = { x: cells[y].indexOf(player), y, number, gold, keys: 0, health: HEALTH };
}

// Door tiles that touch are one door.
function open(x, y) {
  if (cells[y]?.[x] !== door) return;
  cells[y][x] = floor;
  for (const [dx, dy] of Object.values(STEPS)) open(x + dx, y + dy);
}

function move([dx, dy]) {
  const [x, y] = [hero.x + dx, hero.y + dy];
  const tile = cells[y]?.[x] ?? wall;
  if ([wall, block, water].includes(tile) || (tile === door && hero.keys === 0)) return;
  if (tile === boss) return enter(hero.number + 1, hero.gold);
  if (tile === monster && --hero.health === 0) return enter(1, 0);
  if (tile === treasure) hero.gold += 1;
  if (tile === key) hero.keys += 1;
  if (tile === door) hero.keys -= 1;
  open(x, y);
  cells[hero.y][hero.x] = floor;
  cells[y][x] = player;
  Object.assign(hero, { x, y });
}

function draw() {
  const canvas = document.querySelector("canvas");
  Object.assign(canvas, { width: cells[0].length * SIDE, height: cells.length * SIDE });
  const pen = canvas.getContext("2d");
  Object.assign(pen, { font: `bold ${SIDE}px monospace`, textAlign: "center" });
  cells.forEach((row, y) =>
    row.forEach((tile, x) => {
      pen.fillStyle = COLOURS[tile] ?? "#ece3cf";
      pen.fillRect(x * SIDE, y * SIDE, SIDE, SIDE);
      if ([floor, wall, block, water].includes(tile)) return;
      pen.fillStyle = "white";
      pen.fillText(tile, (x + 0.5) * SIDE, (y + 0.85) * SIDE);
    }),
  );
  const { number, health, keys, gold } = hero;
  document.querySelector("#status").textContent =
    `Seed ${seed}, floor ${number}: health ${health}, keys ${keys}, gold ${gold}`;
}

addEventListener("keydown", (event) => {
  if (!(event.key in STEPS)) return;
  event.preventDefault();
  move(STEPS[event.key]);
  draw();
});
enter(1, 0);
draw();
