// The box that gives a chart's values at one place. It stands beside the chart, never on it.
"use strict";

const readout = {
  box: document.getElementById("readout"),
  figure: null,

  // Each row is { label, colour, cells }, with a cell for each title but the first.
  show(figure, titles, rows) {
    const table = document.createElement("table");
    const header = table.insertRow();
    for (const title of titles) header.appendChild(document.createElement("th")).append(title);
    for (const { label, colour, cells } of rows) {
      const row = table.insertRow();
      const name = row.appendChild(document.createElement("th"));
      name.append(label);
      name.className = "name";
      name.style.setProperty("--colour", colour);
      for (const cell of cells) row.insertCell().append(cell);
    }
    this.box.replaceChildren(table);
    this.box.hidden = false;
    this.figure = figure;
    this.place();
  },

  hide() {
    this.box.hidden = true;
    this.figure = null;
  },

  place() {
    if (!this.figure) return;
    const gap = 6;
    const chart = this.figure.getBoundingClientRect();
    const { width, height } = this.box.getBoundingClientRect();
    const { clientWidth, clientHeight } = document.documentElement;
    if (chart.bottom < 0 || chart.top > clientHeight) return this.hide();
    const within = (start, size, room) => Math.max(gap, Math.min(start, room - size - gap));
    const fits = (left) => left >= 0 && left + width <= clientWidth;
    let left = [chart.right + gap, chart.left - gap - width].find(fits);
    let top = within(chart.top, height, clientHeight);
    if (left === undefined) {
      const above = chart.bottom + gap + height > clientHeight && chart.top - gap - height >= 0;
      left = within(chart.left, width, clientWidth);
      top = above ? chart.top - gap - height : chart.bottom + gap;
    }
    Object.assign(this.box.style, { left: `${left}px`, top: `${top}px` });
  },
};

addEventListener("scroll", () => readout.place(), { passive: true });
