"use strict";

const controls = document.getElementById("controls");
const plots = [...document.querySelectorAll(".plot")];
const lines = JSON.parse(document.getElementById("lines").textContent);
const linesOf = new Map(plots.map((plot, index) => [plot, lines[index]]));
const inView = new Set();
const upToDate = new Set();

// An exponential moving average, corrected for its start so that it is not drawn towards zero.
function smooth(values, decay) {
  let sum = 0;
  let weight = 0;
  return values.map((value) => {
    if (value === null) return null;
    sum = decay * sum + value;
    weight = decay * weight + 1;
    return sum / weight;
  });
}

// Plotly reads tags in names.
function escapeTags(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
}

function traces(line, axis, decay) {
  const x = line.x[axis];
  const faint = (y, more) => ({ x, y, mode: "lines", hoverinfo: "skip", ...more });
  const behind = [];
  if (line.low) {
    const edge = { line: { color: `${line.colour}44`, width: 0.6 }, connectgaps: true };
    behind.push(faint(line.low, edge));
    behind.push(faint(line.high, { ...edge, fill: "tonexty", fillcolor: `${line.colour}2e` }));
  } else if (decay) {
    behind.push(faint(line.mean, { line: { color: `${line.colour}44`, width: 1 } }));
  }
  const few = line.mean.filter((value) => value !== null).length < 20;
  const mean = {
    x,
    y: smooth(line.mean, decay),
    name: escapeTags(line.label),
    mode: few ? "lines+markers" : "lines",
    line: { color: line.colour, width: 1.6 },
    marker: { size: 5 },
    yhoverformat: ".5~g",
  };
  return [...behind, mean];
}

function draw(plot) {
  const form = new FormData(controls);
  const axis = form.get("axis");
  const shown = linesOf.get(plot).filter((line) => form.getAll("shown").includes(line.label));
  const colour = (name) => getComputedStyle(plot).getPropertyValue(name);
  const scale = { gridcolor: colour("--rule"), zeroline: false, exponentformat: "SI", nticks: 6 };
  const layout = {
    margin: { l: 46, r: 8, t: 8, b: 24 },
    font: { family: "system-ui, sans-serif", size: 11, color: colour("--quiet") },
    paper_bgcolor: colour("--card"),
    plot_bgcolor: colour("--card"),
    xaxis: { ...scale },
    yaxis: { ...scale, exponentformat: "power", minexponent: 4, automargin: true },
    showlegend: false,
    hovermode: "x unified",
    hoverlabel: { namelength: 40 },
    uirevision: axis, // A zoom outlasts a change of smoothing, but not one of axis.
  };
  const data = shown.flatMap((line) => traces(line, axis, Number(form.get("smoothing"))));
  Plotly.react(plot, data, layout, { responsive: true, displayModeBar: false, showTips: false });
  upToDate.add(plot);
}

// Only what is in view is drawn, so that a page of a thousand charts opens as fast as one of ten.
function refresh() {
  for (const plot of inView) if (!upToDate.has(plot)) draw(plot);
}

const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) inView.add(target);
      else inView.delete(target);
    }
    refresh();
  },
  { rootMargin: "200px" },
);
plots.forEach((plot) => observer.observe(plot));

controls.addEventListener("submit", (event) => event.preventDefault());
controls.addEventListener("input", (event) => {
  if (event.target.name === "filter") {
    const wanted = event.target.value.toLowerCase();
    for (const { parentElement: figure } of plots) {
      figure.hidden = !figure.firstElementChild.textContent.toLowerCase().includes(wanted);
    }
  } else {
    upToDate.clear();
    requestAnimationFrame(refresh);
  }
});
