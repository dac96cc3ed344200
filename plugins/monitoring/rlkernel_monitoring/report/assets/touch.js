// Touch on a chart: a tap reads it, a pinch zooms it, and a swipe sideways pans it.
"use strict";

const TAP_SLACK = 10; // How many pixels a finger may slip, and still tap.

function listenForTouch(chart) {
  const { plot } = chart;
  const fingers = new Map();
  let start = null; // The fingers and the chart, when a finger last came or went.
  let isTap = false;

  function grip() {
    const [a, b = a] = fingers.values();
    const spread = Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    return { middle: (a.clientX + b.clientX) / 2, spread: Math.max(spread, 1) };
  }

  function restart() {
    const { left, width } = plot.querySelector(".nsewdrag").getBoundingClientRect();
    const [low, high] = chart.range;
    const valueAt = (clientX) => low + ((clientX - left) / width) * (high - low);
    start = { ...grip(), range: [low, high], valueAt };
  }

  function press(event) {
    isTap = fingers.size === 0;
    fingers.set(event.pointerId, event);
    restart();
  }

  // The value that was between the fingers stays between them.
  function move(event) {
    fingers.set(event.pointerId, event);
    const { middle, spread } = grip();
    if (isTap && Math.abs(middle - start.middle) < TAP_SLACK) return;
    isTap = false;
    const [held, under] = [start.middle, middle].map(start.valueAt);
    const scaled = scaleRange(start.range, start.spread / spread, under);
    chart.hideValues();
    chart.zoomTo(scaled.map((end) => end + held - under));
  }

  // A swipe up or down scrolls the page, and so ends in pointercancel.
  function lift(event) {
    fingers.delete(event.pointerId);
    if (fingers.size) restart();
    else if (isTap && event.type === "pointerup") chart.readNear(start.valueAt(event.clientX));
  }

  const handlers = { pointerdown: press, pointermove: move, pointerup: lift, pointercancel: lift };
  for (const [type, handle] of Object.entries(handlers)) {
    plot.addEventListener(type, (event) => event.pointerType === "touch" && handle(event));
  }
  // Plotly would take a swipe for a zoom, and a tap for a click, so touches are kept from it.
  plot.addEventListener("touchstart", (event) => event.stopPropagation(), { capture: true });
  plot.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
}
