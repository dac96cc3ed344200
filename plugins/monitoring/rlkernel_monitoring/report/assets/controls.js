// The controls beside the charts. Only charts in view are drawn, so a thousand open as fast as ten.
"use strict";

const controls = document.getElementById("controls");
const curves = makeCharts("figure.curve", "lines", curveView);
const charts = [...makeCharts("figure.setting", "setting-plots", settingView), ...curves];
const inView = new Set();
let options = readOptions();

function makeCharts(selector, dataId, view) {
  const data = JSON.parse(document.getElementById(dataId).textContent);
  return [...document.querySelectorAll(selector)].map(
    (figure, index) => new Chart(figure, (options) => view(data[index], options)),
  );
}

function readOptions() {
  const form = new FormData(controls);
  return {
    axis: form.get("axis"),
    axisTitle: controls.elements.axis.selectedOptions[0].text,
    decay: Number(form.get("smoothing")),
    eachSeed: form.has("each-seed"),
    shown: new Set(form.getAll("shown")),
  };
}

function drawInView() {
  for (const chart of inView) chart.draw(options);
}

// The runs' checkboxes that one of class "all" stands for.
function runsUnder(box) {
  return [...box.closest(".choice, fieldset").querySelectorAll("[name=shown]")];
}

function applyOptions() {
  for (const box of controls.querySelectorAll(".all")) {
    const runs = runsUnder(box);
    box.checked = runs.every((run) => run.checked);
    box.indeterminate = !box.checked && runs.some((run) => run.checked);
  }
  options = readOptions();
  readout.hide();
  requestAnimationFrame(drawInView);
}

// The filter matches any part of a name, with * and ? as wildcards.
function applyFilter() {
  const wildcards = { "*": ".*", "?": "." };
  const text = controls.elements.filter.value.trim().replace(/\*+/g, "*");
  const pattern = new RegExp(text.replace(/\W/g, (sign) => wildcards[sign] ?? `\\${sign}`), "i");
  for (const { figure } of curves) figure.hidden = !pattern.test(figure.dataset.name);
  document.getElementById("no-match").hidden = !text || curves.some(({ figure }) => !figure.hidden);
}

controls.addEventListener("submit", (event) => event.preventDefault());
controls.addEventListener("input", ({ target }) => {
  if (target.name === "filter") {
    applyFilter();
    const isPinned = getComputedStyle(controls).position === "sticky";
    if (isPinned) document.getElementById("curves").scrollIntoView();
    return;
  }
  if (target.matches(".all")) for (const run of runsUnder(target)) run.checked = target.checked;
  applyOptions();
});

// After Back or a reload, the browser fills the form in again without an event.
addEventListener("pageshow", () => {
  applyFilter();
  applyOptions();
});

for (const chart of charts) {
  const onChange = (entries) => {
    if (entries.at(-1).isIntersecting) inView.add(chart);
    else inView.delete(chart);
    drawInView();
  };
  new IntersectionObserver(onChange, { rootMargin: "200px" }).observe(chart.figure);
  chart.plot.addEventListener("focus", () => {
    chart.draw(options);
    if (chart.plot.matches(":focus-visible")) chart.moveTo(Infinity);
  });
}
