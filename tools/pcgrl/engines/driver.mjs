import { readFileSync, writeFileSync } from "node:fs";
import { generate } from "./levels.mjs";

const pack = JSON.parse(readFileSync("pack.json", "utf8"));

function answer(request) {
  const [seed, ...words] = request.split(" ");
  const targets = {};
  for (let i = 0; i < words.length; i += 2) targets[words[i]] = Number(words[i + 1]);
  try {
    const { rows, stats, layers, objects } = generate(pack, Number(seed), targets);
    const pairs = Object.entries(stats).map((pair) => pair.join("="));
    const art = layers ? JSON.stringify([layers, objects]) : "";
    return `${rows.join(" ")};${pairs.join(" ")};${art}\n`;
  } catch (error) {
    if (error instanceof RangeError) return "\n";
    throw error;
  }
}

writeFileSync("floors.txt", readFileSync("requests.txt", "utf8").split("\n").map(answer).join(""));
