// The ranges of a zoomed chart. Each is [low, high], in the axis's own units.
"use strict";

const DEEPEST_ZOOM = 1000;

// Scale a range's span by `factor`, around the value `centre`.
function scaleRange(range, factor, centre) {
  return range.map((end) => centre + (end - centre) * factor);
}

// Shift a range as little as it takes to hold `value`.
function shiftToHold([low, high], value) {
  const margin = (high - low) / 50;
  const shift = Math.min(value - margin - low, 0) + Math.max(value + margin - high, 0);
  return [low + shift, high + shift];
}

// Keep a range within the data, which spans `first` to `last`. Null means all of the data.
function limitRange([low, high], [first, last]) {
  if (!(high - low < last - first)) return null;
  const half = Math.max(high - low, (last - first) / DEEPEST_ZOOM) / 2;
  const reach = half * 0.96; // So that a marker at either end is whole.
  const centre = Math.max(first + reach, Math.min((low + high) / 2, last - reach));
  return [centre - half, centre + half];
}

// A trace's heights within a range of x: those of its points, and where its line leaves the range.
function heightsWithin({ x, y, mode }, [low, high]) {
  const heights = y.filter((height, at) => height !== null && low <= x[at] && x[at] <= high);
  if (mode === "markers") return heights;
  for (const edge of [low, high]) {
    const after = x.findIndex((each) => each > edge);
    if (after < 1 || y[after - 1] === null || y[after] === null) continue;
    const share = (edge - x[after - 1]) / (x[after] - x[after - 1]);
    heights.push(y[after - 1] + share * (y[after] - y[after - 1]));
  }
  return heights;
}

// The range of y that holds all that is drawn within a range of x, or null if nothing is.
function fitHeights(traces, range) {
  const heights = traces.flatMap((trace) => heightsWithin(trace, range)).sort((a, b) => a - b);
  if (!heights.length) return null;
  const [low, high] = [heights[0], heights.at(-1)];
  const margin = (high - low || Math.abs(high) || 1) / 16;
  return [low - margin, high + margin];
}
