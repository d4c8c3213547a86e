// Plots against the number of ranks, which is on a logarithmic axis.
//
// A line is {name, values: one for each run, ideal: it is what perfect scaling would give,
// marks: what stands before each value, if some are bounds}.
"use strict";

const rankCount = (run) => format.many(run.ranks, "rank");
const sharePercent = (share) => format.percent(isKnown(share) ? share * 100 : null);
const boundMark = (factors, key) => (factors.is_bound && { serialisation: "≤ ", transfer: "≥ " }[key]) || "";
const speedupText = (speedup) => String(Number(speedup.toFixed(2)));

// The share of the first run's time that perfect scaling would leave of it in `run`.
function idealShare(scaling, run) {
  return scaling.scaling === "strong" ? scaling.runs[0].ranks / run.ranks : 1;
}

// The runs' rank counts as ticks, without those that would crowd the one before.
function rankTicks(runs, room) {
  const places = runs.map((run) => Math.log2(run.ranks));
  const least = (places.at(-1) - places[0]) / (2.5 * room);
  const ticks = [];
  for (const [index, place] of places.entries()) {
    if (ticks.length === 0 || place - ticks.at(-1)[0] >= least) {
      ticks.push([place, format.count(runs[index].ranks)]);
    }
  }
  return ticks;
}

function plot(title, runs, allLines, show) {
  const lines = allLines.filter((line) => line.values.some(isKnown));
  if (lines.length === 0) {
    return null;
  }
  const places = runs.map((run) => Math.log2(run.ranks));
  const style = (line) => (line.ideal ? "line-ideal" : `line-${allLines.indexOf(line)}`);
  const chart = new Chart({
    name: title,
    from: places[0],
    to: places.at(-1),
    top: Math.max(...lines.flatMap((line) => line.values.filter(isKnown))),
    showY: show,
    ticks: (room) => rankTicks(runs, room),
    points: places.map((place, index) => [place, lines[0].values[index]]),
    describe: (index) => `${rankCount(runs[index])}: ${lines.map((line) => `${line.name} ${line.marks?.[index] ?? ""}${show(line.values[index])}`).join(", ")}`,
    draw: (x, y) => lines.toReversed().map((line) => {
      const points = places.map((place, index) => [x(place), y(line.values[index])]);
      return [
        svg("path", { class: `curve ${style(line)}`, d: polyline(points) }),
        !line.ideal && points.filter(([, cy]) => isKnown(cy)).map(([cx, cy]) => svg("circle", { class: `marker ${style(line)}`, cx, cy, r: 3 })),
      ];
    }),
  });
  const key = (line) => svg("svg", { class: "line-key", "aria-hidden": "true" }, svg("path", { class: `curve ${style(line)}`, d: "M0 4H24" }));
  return el("div", { class: "plot" },
    el("h3", { class: "clip", title }, title),
    el("div", { class: "legend" }, lines.map((line) => el("span", null, key(line), line.name))),
    chart.element);
}

// A time as measured, beside what perfect scaling would make of the first run's.
function timePlot(title, scaling, seconds) {
  return plot(title, scaling.runs, [
    { name: "measured", values: seconds },
    { name: "perfect", values: scaling.runs.map((run) => seconds[0] * idealShare(scaling, run)), ideal: true },
  ], format.seconds);
}

function factorPlot(title, runs, names) {
  const line = ([key, name]) => ({ name, values: runs.map((run) => run.factors[key]), marks: runs.map((run) => boundMark(run.factors, key)) });
  return plot(title, runs, Object.entries(names).map(line), sharePercent);
}

function addPlots(scaling) {
  const { runs } = scaling;
  const each = (figure) => runs.map(figure);
  addSection("plots", "Scaling", hint("Against the number of ranks."), el("div", { class: "plots" },
    timePlot("Wall time", scaling, each((run) => run.wall_s)),
    plot(speedupName(scaling), runs, [
      { name: "measured", values: each((run) => run.speedup) },
      { name: "perfect", values: each((run) => run.ranks / runs[0].ranks), ideal: true },
    ], speedupText),
    plot("Efficiency", runs, [
      { name: "measured", values: each((run) => run.efficiency) },
      { name: "perfect", values: each(() => 1), ideal: true },
    ], sharePercent),
    factorPlot("Computation and parallel efficiency", runs, { computation: "computation", parallel: "parallel" }),
    factorPlot("The factors of parallel efficiency", runs, { load_balance: "load balance", serialisation: "serialisation", transfer: "transfer" }),
    factorPlot("The factors of the GPUs", runs, { gpu_load_balance: "load balance", gpu_copies: "copies", gpu_orchestration: "orchestration" })),
  runs.some((run) => run.factors.is_bound) && hint(
    "Where MPI time could not be split, serialisation is an upper bound and transfer a lower one: see the table of runs."));
}

const speedupName = (scaling) => (scaling.scaling === "strong" ? "Speed-up" : "Scaled speed-up");
