// The first table: a heading sorts it, and a config's row opens into its seeds.
"use strict";

const leaderboard = document.getElementById("leaderboard");

// Numbers come before text, and empty cells last, whichever way the column is sorted.
function compareCells(a, b, sign) {
  const kind = (value) => (value === null ? 2 : Number(typeof value === "string"));
  if (kind(a) !== kind(b) || a === null) return kind(a) - kind(b);
  return sign * (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
}

function sortBy(heading) {
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : "descending" in heading.firstChild.dataset;
  leaderboard.querySelector("[aria-sort]").removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const order = (body) => JSON.parse(body.rows[0].cells[heading.cellIndex].dataset.order);
  const compare = (a, b) => compareCells(order(a), order(b), descending ? -1 : 1);
  leaderboard.append(...[...leaderboard.tBodies].sort(compare));
}

for (const heading of leaderboard.tHead.rows[0].cells) {
  heading.addEventListener("click", () => sortBy(heading));
}
for (const row of leaderboard.querySelectorAll(".config")) {
  const button = row.querySelector("button");
  row.addEventListener("click", () => {
    button.setAttribute("aria-expanded", button.getAttribute("aria-expanded") === "false");
  });
}
