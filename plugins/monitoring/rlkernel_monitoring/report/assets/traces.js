// What the two kinds of chart show: a metric's curves, and a sweep's score against a setting.
"use strict";

function formatNumber(value) {
  if (value === null) return "not finite";
  const isLong = Math.abs(value) >= 1e4 && Math.abs(value) < 1e15;
  return isLong ? Math.round(value).toLocaleString("en") : String(Number(value.toPrecision(5)));
}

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

// A config is drawn as its mean only while every seed in that mean is shown.
function shownLines(line, { shown, eachSeed }) {
  if (!line.seeds) return shown.has(line.label) ? [line] : [];
  const seeds = line.seeds
    .filter((run) => shown.has(run.label))
    .map((run) => ({ ...run, seed: seedOfRun.get(run.label) }));
  if (eachSeed || seeds.length < Math.max(2, line.seeds.length)) return seeds;
  return [{ ...line, label: `${line.label}, mean` }];
}

function lineTraces(line) {
  const { x, colour } = line;
  const faint = (y, more) => ({ x, y, mode: "lines", hoverinfo: "skip", ...more });
  const behind = [];
  if (line.low) {
    const edge = { line: { color: `${colour}44`, width: 0.6 }, connectgaps: true };
    behind.push(faint(line.low, edge));
    behind.push(faint(line.high, { ...edge, fill: "tonexty", fillcolor: `${colour}2e` }));
  } else if (line.smoothed) {
    behind.push(faint(line.mean, { line: { color: `${colour}44`, width: 1 } }));
  }
  const few = line.mean.filter((value) => value !== null).length < 20;
  const mean = {
    x,
    y: line.smoothed ?? line.mean,
    meta: line.label,
    mode: few ? "lines+markers" : "lines",
    line: { color: colour, width: 1.6, dash: line.seed === undefined ? "solid" : dashOf(line.seed) },
    marker: { size: 5 },
    hoverinfo: "none",
  };
  return [...behind, mean];
}

// Each line's point nearest to x, from the highest down. A line that does not reach x has none.
function readLines(lines, x, { axisTitle, decay }) {
  const hasBands = lines.some((line) => line.low);
  const rows = lines
    .filter((line) => line.x.some((each) => each <= x) && line.x.some((each) => each >= x))
    .map((line) => {
      const at = nearest(line.x, x);
      const elsewhere = line.x[at] === x ? "" : ` at ${formatNumber(line.x[at])}`;
      const isPartial = line.counts && line.counts[at] < line.seeds.length;
      const seeds = isPartial ? ` (${line.counts[at]} of ${line.seeds.length} seeds)` : "";
      const cells = [formatNumber(line.mean[at]) + elsewhere + seeds];
      if (decay) cells.push(formatNumber(line.smoothed[at]));
      const band = line.low ? [line.low[at], line.high[at]].map(formatNumber).join(" to ") : "";
      if (hasBands) cells.push(band);
      return { ...line, cells, height: line.mean[at] };
    });
  return {
    place: `${axisTitle} ${formatNumber(x)}`,
    titles: ["value", decay && "smoothed", hasBands && "band"].filter(Boolean),
    rows: rows.sort((a, b) => b.height - a.height),
  };
}

function curveView(allLines, options) {
  const lines = allLines
    .flatMap((line) => shownLines(line, options))
    .map((line) => ({
      ...line,
      x: line.x[options.axis],
      smoothed: options.decay ? smooth(line.mean, options.decay) : null,
    }));
  return {
    traces: lines.toReversed().flatMap(lineTraces), // The best is drawn last, and so on top.
    xaxis: { exponentformat: "SI" },
    legend: seedLegend(lines),
    stops: lines.flatMap((line) => line.x),
    read: (x) => readLines(lines, x, options),
  };
}

function settingView({ name, points, categorical, log }, { shown }) {
  const runs = points
    .flatMap((point) => point.seeds.map((seed) => ({ ...point, ...seed })))
    .filter((run) => shown.has(run.label));
  const dots = {
    x: runs.map((run) => run.x),
    y: runs.map((run) => run.y),
    mode: "markers",
    marker: {
      size: 9,
      color: runs.map((run) => run.colour),
      symbol: runs.map((run) => (run.finished ? "circle" : "circle-open")),
    },
    hoverinfo: "none",
  };
  const xaxis = { type: log ? "log" : "linear", tickformat: "~g" };
  const tried = new Map(points.map((point) => [point.x, point.text]));
  if (categorical || tried.size <= 6) {
    // Plotly reads tags in labels.
    const escape = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
    const shorten = (text) => (text.length > 24 ? `…${text.slice(-23)}` : text);
    xaxis.tickvals = [...tried.keys()];
    xaxis.ticktext = [...tried.values()].map(shorten).map(escape);
  }
  const score = (run) => formatNumber(run.y) + (run.finished ? "" : " so far");
  const row = (run) => ({ label: run.label, colour: run.colour, cells: [score(run)] });
  return {
    traces: [dots],
    xaxis,
    legend: [],
    stops: dots.x,
    read: (x) => ({
      place: `${name}=${tried.get(x)}`,
      titles: ["score"],
      rows: runs.filter((run) => run.x === x).map(row),
    }),
  };
}
