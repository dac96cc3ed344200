// The box that gives a chart's values at one place. It stands beside the chart, never on it.
"use strict";

const readout = {
  box: document.getElementById("readout"),
  figure: null,

  // Each row is { label, colour, seed, cells }, with a cell for each title.
  show(figure, { place, titles, rows }) {
    const table = document.createElement("table");
    table.createCaption().append(figure.dataset.metric);
    const header = table.createTHead().insertRow();
    for (const title of [place, ...titles]) {
      header.appendChild(document.createElement("th")).append(title);
    }
    table.createTBody().append(...rows.map((row) => this.row(row)));
    this.hide();
    this.box.replaceChildren(table);
    this.box.hidden = false;
    this.figure = figure;
    figure.classList.add("read");
    this.place();
    this.trim(table);
  },

  row({ label, colour, seed, cells }) {
    const row = document.createElement("tr");
    const name = row.appendChild(document.createElement("th"));
    name.append(seed === undefined ? "" : lineSample(seed, colour), label);
    name.className = "name";
    name.style.setProperty("--colour", colour);
    for (const cell of cells) row.insertCell().append(cell);
    return row;
  },

  hide() {
    this.figure?.classList.remove("read");
    this.box.hidden = true;
    this.figure = null;
  },

  // Beside the chart if it fits there, and otherwise below or above it. It never leaves the screen.
  place() {
    if (!this.figure) return;
    const gap = 6;
    const chart = this.figure.getBoundingClientRect();
    const { clientWidth, clientHeight } = document.documentElement;
    if (chart.bottom < 0 || chart.top > clientHeight) return this.hide();
    const { offsetWidth: width, clientTop: border, scrollHeight } = this.box;
    const wanted = scrollHeight + 2 * border + 1;
    const fits = (left) => left >= 0 && left + width <= clientWidth;
    const beside = [chart.right + gap, chart.left - gap - width].find(fits);
    const [above, below] = [chart.top - 2 * gap, clientHeight - chart.bottom - 2 * gap];
    const isBeside = beside !== undefined;
    const room = isBeside ? clientHeight - 2 * gap : Math.max(above, below, clientHeight / 4);
    const height = Math.min(wanted, room);
    const stacked = below >= Math.min(height, above) ? chart.bottom + gap : chart.top - gap - height;
    // Level with the plot, it leaves the next chart's title in view.
    const level = this.figure.querySelector(".plot").getBoundingClientRect().top;
    const within = (start, size, end) => `${Math.max(gap, Math.min(start, end - size - gap))}px`;
    Object.assign(this.box.style, {
      left: within(beside ?? chart.left, width, clientWidth),
      top: within(isBeside ? level : stacked, height, clientHeight),
      maxHeight: `${room}px`,
    });
  },

  // A finger can scroll the box. A mouse cannot reach it, so rows that do not fit are counted.
  trim(table) {
    const overflows = () => this.box.scrollHeight > this.box.clientHeight;
    if (!overflows() || getComputedStyle(this.box).pointerEvents !== "none") return;
    const { rows } = table.tBodies[0];
    const count = rows.length;
    const note = this.box.appendChild(document.createElement("p"));
    while (rows.length > 1 && overflows()) {
      rows[rows.length - 1].remove();
      note.textContent = `and ${count - rows.length} more: hide some runs to see them`;
    }
  },
};

addEventListener("scroll", () => readout.place(), { passive: true });
