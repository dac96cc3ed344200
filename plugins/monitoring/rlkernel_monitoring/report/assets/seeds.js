// Telling seeds apart. Each has one dash pattern in every chart, and a mean is a solid line.
"use strict";

const seedOfRun = new Map(
  [...document.querySelectorAll("[data-seed]")].map((box) => [box.value, box.dataset.seed]),
);
const allSeeds = [...new Set(seedOfRun.values())].sort((a, b) => a - b);

// Long dashes, dots, short dashes, and then a dash with ever more dots.
function dashOf(seed) {
  const index = allSeeds.indexOf(seed);
  return ["14px,3px", "2px,2px", "6px,4px"][index] ?? `9px,3px${",2px,3px".repeat(index - 2)}`;
}

function lineSample(seed, colour) {
  const sample = document.getElementById("line-sample").content.firstElementChild.cloneNode(true);
  Object.assign(sample.style, { stroke: colour, strokeDasharray: dashOf(seed) });
  return sample;
}

// The entries of a chart's legend, for those of its lines that are single seeds.
function seedLegend(lines) {
  return allSeeds
    .filter((seed) => lines.some((line) => line.seed === seed))
    .map((seed) => {
      const entry = document.createElement("li");
      entry.append(lineSample(seed, "currentColor"), `seed ${seed}`);
      return entry;
    });
}
