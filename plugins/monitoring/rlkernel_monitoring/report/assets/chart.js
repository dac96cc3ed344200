// One chart: its drawing, its zoom, and reading its values by pointer or keyboard.
"use strict";

function nearest(values, target) {
  const distances = values.map((value) => Math.abs(value - target));
  return distances.indexOf(Math.min(...distances));
}

class Chart {
  // `view(options)` returns { traces, xaxis, stops, read }. `stops` are the x values that have
  // data, and `read(x)` gives the readout's titles and rows at one of them.
  constructor(figure, view) {
    this.figure = figure;
    this.view = view;
    this.plot = figure.querySelector(".plot");
    this.resetButton = figure.querySelector(".reset");
    this.options = null;
    this.stop = null;
  }

  draw(options) {
    if (options === this.options) return;
    const isFirst = this.options === null;
    const { traces, xaxis, stops, read } = this.view(options);
    Object.assign(this, { options, read, stops: [...new Set(stops)].sort((a, b) => a - b) });
    const settings = { responsive: true, displayModeBar: false, showTips: false };
    Plotly.react(this.plot, traces, this.layout(xaxis), settings);
    if (isFirst) this.listen();
  }

  layout(xaxis) {
    const colour = (name) => getComputedStyle(this.plot).getPropertyValue(name);
    const scale = { gridcolor: colour("--rule"), zeroline: false, nticks: 6, automargin: true };
    const cursor = { showspikes: true, spikemode: "across", spikethickness: -1, spikedash: "solid" };
    return {
      margin: { l: 46, r: 8, t: 8, b: 24 },
      font: { family: "system-ui, sans-serif", size: 11, color: colour("--quiet") },
      paper_bgcolor: colour("--card"),
      plot_bgcolor: colour("--card"),
      xaxis: { ...scale, ...cursor, spikecolor: colour("--quiet"), ...xaxis },
      yaxis: { ...scale, exponentformat: "power", minexponent: 4 },
      showlegend: false,
      hovermode: "x",
      hoverdistance: -1,
      uirevision: this.options.axis, // A zoom outlasts a change of smoothing, but not one of axis.
    };
  }

  listen() {
    const { plot } = this;
    plot.on("plotly_hover", ({ points }) => this.showAt(points[0].x));
    plot.on("plotly_afterplot", () => {
      this.resetButton.hidden = plot.layout.xaxis.autorange && plot.layout.yaxis.autorange;
    });
    this.resetButton.addEventListener("click", () => this.resetZoom());
    plot.addEventListener("keydown", (event) => this.onKey(event));
    for (const type of ["mouseleave", "blur"]) plot.addEventListener(type, () => this.hideValues());
    // Plotly would take a swipe for a zoom, so touches are kept from it. A swipe has no pointerup.
    plot.addEventListener("touchstart", (event) => event.stopPropagation(), { capture: true });
    plot.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
    plot.addEventListener("pointerup", (event) => event.pointerType === "touch" && this.onTap(event));
  }

  // Plotly counts along a log axis in powers of ten.
  onAxis(x) {
    return this.plot.layout.xaxis.type === "log" ? Math.log10(x) : x;
  }

  resetZoom() {
    Plotly.relayout(this.plot, { "xaxis.autorange": true, "yaxis.autorange": true });
  }

  showAt(x) {
    this.stop = this.stops.indexOf(x);
    readout.show(this.figure, ...this.read(x));
  }

  hideValues() {
    Plotly.Fx.unhover(this.plot);
    if (readout.figure === this.figure) readout.hide();
  }

  moveTo(stop) {
    const x = this.stops[Math.max(0, Math.min(stop, this.stops.length - 1))];
    if (x === undefined) return;
    Plotly.Fx.hover(this.plot, { xval: this.onAxis(x) });
    this.showAt(x);
  }

  onTap({ clientX }) {
    const { left, width } = this.plot.querySelector(".nsewdrag").getBoundingClientRect();
    const [low, high] = this.plot.layout.xaxis.range;
    const tapped = low + ((clientX - left) / width) * (high - low);
    this.plot.focus({ preventScroll: true }); // So that a tap elsewhere puts the values away.
    this.moveTo(nearest(this.stops.map((x) => this.onAxis(x)), tapped));
  }

  onKey(event) {
    const leap = Math.ceil(this.stops.length / 10);
    const steps = { ArrowLeft: -1, ArrowRight: 1, PageUp: -leap, PageDown: leap };
    const step = { ...steps, Home: -Infinity, End: Infinity }[event.key];
    if (event.key === "Escape") {
      this.hideValues();
      this.resetZoom();
    } else if (step && !event.altKey && !event.metaKey) {
      event.preventDefault();
      this.moveTo((this.stop ?? this.stops.length) + step);
    }
  }
}
