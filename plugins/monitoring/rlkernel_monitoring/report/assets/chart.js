// One chart: its drawing, its zoom, and reading its values by pointer or keyboard.
"use strict";

const NO_ZOOM = { x: null, y: null };
const ZOOM_KEYS = { "+": 0.5, "=": 0.5, "-": 2 };

function nearest(values, target) {
  const distances = values.map((value) => Math.abs(value - target));
  return distances.indexOf(Math.min(...distances));
}

class Chart {
  // `view(options)` returns { traces, xaxis, legend, stops, read }. `stops` are the x values that
  // have data, and `read(x)` gives the readout's content at one of them.
  constructor(figure, view) {
    this.figure = figure;
    this.view = view;
    this.plot = figure.querySelector(".plot");
    this.resetButton = figure.querySelector(".reset");
    this.options = null;
    this.stop = null;
    this.zoom = NO_ZOOM; // The range chosen on each axis. Where none is chosen on y, it follows x.
  }

  draw(options) {
    if (options === this.options) return;
    const isFirst = this.options === null;
    if (options.axis !== this.options?.axis) this.zoom = NO_ZOOM;
    const { traces, xaxis, legend, stops, read } = this.view(options);
    Object.assign(this, { options, traces, xaxis, read });
    this.stops = [...new Set(stops)].sort((a, b) => a - b);
    this.figure.querySelector(".legend").replaceChildren(...legend);
    this.render();
    if (isFirst) this.listen();
  }

  render() {
    const settings = {
      responsive: true,
      displayModeBar: false,
      showTips: false,
      doubleClick: "autosize",
    };
    Plotly.react(this.plot, this.traces, this.layout(), settings);
    this.resetButton.hidden = !this.zoom.x && !this.zoom.y;
  }

  layout() {
    const colour = (name) => getComputedStyle(this.plot).getPropertyValue(name);
    const scale = { gridcolor: colour("--rule"), zeroline: false, nticks: 6, automargin: true };
    const spike = { spikemode: "across", spikethickness: -1, spikedash: "solid" };
    const cursor = { showspikes: true, ...spike, spikecolor: colour("--quiet") };
    // Plotly writes an automatic range into the layout only when it changes, so the last is kept.
    const span = (range, last) => ({ range: (range ?? last?.range)?.slice(), autorange: !range });
    const { xaxis, yaxis } = this.plot.layout ?? {};
    const { x } = this.zoom;
    const y = this.zoom.y ?? (x && fitHeights(this.traces, x.map((end) => this.offAxis(end))));
    return {
      margin: { l: 46, r: 8, t: 8, b: 24 },
      font: { family: "system-ui, sans-serif", size: 11, color: colour("--quiet") },
      paper_bgcolor: colour("--card"),
      plot_bgcolor: colour("--card"),
      xaxis: { ...scale, ...cursor, ...this.xaxis, ...span(x, xaxis) },
      yaxis: { ...scale, exponentformat: "power", minexponent: 4, ...span(y, yaxis) },
      showlegend: false,
      hovermode: "x",
      hoverdistance: -1,
    };
  }

  listen() {
    const { plot } = this;
    plot.on("plotly_hover", ({ points }) => this.showAt(points[0].x));
    plot.on("plotly_relayout", (change) => this.onMouseZoom(change));
    this.resetButton.addEventListener("click", () => this.setZoom(NO_ZOOM));
    plot.addEventListener("keydown", (event) => this.onKey(event));
    for (const type of ["mouseleave", "blur"]) plot.addEventListener(type, () => this.hideValues());
    listenForTouch(this);
  }

  // Plotly counts along a log axis in powers of ten.
  onAxis(x) {
    return this.xaxis.type === "log" ? Math.log10(x) : x;
  }

  offAxis(place) {
    return this.xaxis.type === "log" ? 10 ** place : place;
  }

  get range() {
    return this.plot.layout.xaxis.range;
  }

  setZoom(zoom) {
    this.zoom = zoom;
    this.render();
  }

  zoomTo(range) {
    const whole = [this.stops[0], this.stops.at(-1)].map((x) => this.onAxis(x));
    this.setZoom({ x: limitRange(range, whole), y: null });
  }

  showAt(x) {
    this.stop = this.stops.indexOf(x);
    readout.show(this.figure, this.read(x));
  }

  hideValues() {
    Plotly.Fx.unhover(this.plot);
    if (readout.figure === this.figure) readout.hide();
  }

  moveTo(stop) {
    const x = this.stops[Math.max(0, Math.min(stop, this.stops.length - 1))];
    if (x === undefined) return;
    const [place, [low, high]] = [this.onAxis(x), this.range];
    if (place < low || place > high) this.zoomTo(shiftToHold(this.range, place));
    Plotly.Fx.hover(this.plot, { xval: place });
    this.showAt(x);
  }

  readNear(place) {
    this.plot.focus({ preventScroll: true }); // So that a tap elsewhere puts the values away.
    this.moveTo(nearest(this.stops.map((x) => this.onAxis(x)), place));
  }

  onMouseZoom(change) {
    const dragged = (axis) =>
      [0, 1].some((end) => `${axis}.range[${end}]` in change) ? this.plot.layout[axis].range : null;
    const [x, y] = ["xaxis", "yaxis"].map(dragged);
    if (change["xaxis.autorange"]) this.setZoom(NO_ZOOM);
    else if (change["yaxis.autorange"]) this.setZoom({ ...this.zoom, y: null });
    else if (x || y) this.setZoom({ x: x ?? this.zoom.x, y });
  }

  onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const leap = Math.ceil(this.stops.length / 10);
    const steps = { ArrowLeft: -1, ArrowRight: 1, PageUp: -leap, PageDown: leap };
    const step = { ...steps, Home: -Infinity, End: Infinity }[event.key];
    const stop = Math.min(this.stop ?? Infinity, this.stops.length - 1);
    if (event.key === "Escape") {
      this.hideValues();
      this.setZoom(NO_ZOOM);
    } else if (event.key in ZOOM_KEYS) {
      this.zoomTo(scaleRange(this.range, ZOOM_KEYS[event.key], this.onAxis(this.stops[stop])));
      this.moveTo(stop);
    } else if (step) {
      event.preventDefault();
      this.moveTo((this.stop ?? this.stops.length) + step);
    }
  }
}
