// The charts: one for each series and group, with the groups of a series on one scale.
"use strict";

const toneOf = (change) => (change.status === "regressed" ? "worse" : "better");

// The part of a fitted segment that lies at or after run `first`.
function segmentFrom({ from, to, start, end }, first) {
  const cut = Math.max(from, first);
  return [[cut, to > from ? start + ((end - start) * (cut - from)) / (to - from) : start], [to, end]];
}

// A change point's percentage is written only where the one before it leaves room.
function drawChangePoints(changes, x, y, right) {
  let taken = -Infinity;
  return changes.map((change) => {
    const at = x(change.run - 0.5);
    const labelled = at - taken > 48;
    taken = labelled ? at : taken;
    return [
      svg("path", { class: `event ${toneOf(change)}`, d: `M${at} ${Chart.MARGIN.top}V${y(0)}` }),
      labelled && svg("text", { class: toneOf(change), x: Math.min(at, right - 12), y: 11, "text-anchor": "middle" },
        format.change(change.change_pct)),
    ];
  });
}

function drawSeries(series, points, x, y) {
  const [first, last] = [points[0][0], points.at(-1)[0]];
  const place = (list) => list.map(([run, value]) => [x(run), y(value)]);
  const dots = place(points).filter(([, height]) => height !== null).map((dot) => `${polyline([dot])}h0`);
  return [
    series.drifts.filter((drift) => drift.to > first).map((drift) =>
      svg("path", {
        class: `band ${toneOf(drift)}`,
        d: `M${x(Math.max(drift.from, first))} ${Chart.MARGIN.top}H${x(drift.to)}V${y(0)}H${x(Math.max(drift.from, first))}Z`,
      })),
    svg("path", { class: "trace", d: polyline(place(points)) }),
    svg("path", { class: "dots", d: dots.join("") }),
    series.segments.filter((segment) => segment.to >= first).map((segment) =>
      svg("path", { class: "fit", d: polyline(place(segmentFrom(segment, first))) })),
    isKnown(series.budget) && svg("path", { class: "limit", d: `M${x(first)} ${y(series.budget)}H${x(last)}` }),
    drawChangePoints(series.change_points.filter((change) => change.run > first), x, y, x(last)),
  ];
}

// Dates where the runs span several days, else times of day, else the runs' numbers.
function runTicks(runs, first, count) {
  const last = runs.length - 1;
  const days = (Date.parse(runs[last].started) - Date.parse(runs[first].started)) / 864e5;
  const name = (index) => runs[index].started?.slice(...(days < 2 ? [11, 16] : [0, 10])) ?? `#${index + 1}`;
  const indexes = Array.from({ length: count + 1 }, (_, tick) => first + Math.round(((last - first) * tick) / count));
  return [...new Set(indexes)].map((index) => [index, name(index)]);
}

function seriesChart(group, series, shown, top) {
  const first = Math.max(0, group.runs.length - shown);
  const points = series.values.map((value, run) => [run, value]).slice(first);
  const show = seriesFormat(series);
  return new Chart({
    name: `${seriesName(series)}, ${seriesMetric(series)} by run`,
    from: first,
    to: group.runs.length - 1,
    top,
    binary: series.unit === "bytes",
    showY: show,
    points,
    ticks: (count) => runTicks(group.runs, first, count),
    draw: (x, y) => drawSeries(series, points, x, y),
    describe(index) {
      const [run, value] = points[index];
      const change = series.change_points.find((each) => each.run === run);
      return [el("b", null, show(value)), change && [" ", changeText(change.change_pct)], " · ", runInWords(group.runs[run])];
    },
  });
}

class Trends {
  static GROUPS_AT_FIRST = 4;

  constructor(history) {
    this.history = history;
    this.groups = new Set(history.groups.slice(0, Trends.GROUPS_AT_FIRST));
    this.shown = Infinity;
    this.query = "";
    this.element = el("div");
    this.picker = el("div", { class: "choice groups", role: "group", "aria-label": "Groups shown" },
      history.groups.map((group) =>
        button(groupName(group, history.group_by), () => this.toggle(group), { class: "button clip" })));
    const longest = Math.max(...history.groups.map((group) => group.runs.length));
    this.ranges = [{ title: "All runs", runs: Infinity },
      ...[200, 50].filter((runs) => runs < longest).map((runs) => ({ title: `Last ${runs}`, runs }))];
    this.range = choice("Runs shown", this.ranges, ({ runs }) => this.update({ shown: runs }));
    this.update();
  }

  toggle(group) {
    this.groups[this.groups.has(group) ? "delete" : "add"](group);
    this.update();
  }

  update(state) {
    Object.assign(this, state);
    const { groups } = this.history;
    this.charts = new Map();
    this.element.className = groups.length > 1 ? "trends grouped" : "trends";
    for (const [index, group] of groups.entries()) {
      this.picker.children[index].setAttribute("aria-pressed", this.groups.has(group));
    }
    fill(this.element, groups[0].series.map((series, index) => seriesMatches(series, this.query) && this.drawTrend(series, index)));
  }

  drawTrend(series, index) {
    const groups = this.history.groups.filter((group) => this.groups.has(group));
    const top = groups.flatMap((group) => [...group.series[index].values.slice(-this.shown), group.series[index].budget])
      .reduce((most, value) => Math.max(most, value ?? 0), 0);
    return el("article", { class: "trend" },
      el("h3", null,
        el("span", { class: "clip", title: seriesName(series) }, highlighted(seriesName(series), this.query)),
        el("span", { class: "hint" }, seriesMetric(series))),
      el("div", { class: "sides" }, groups.map((group) => this.drawSide(group, group.series[index], top))));
  }

  drawSide(group, series, top) {
    const show = seriesFormat(series);
    const chart = series.values.some(isKnown) && seriesChart(group, series, this.shown, top);
    this.charts.set(series, chart);
    return el("div", { class: "side" },
      el("div", { class: "bar" },
        this.history.group_by !== null && el("span", { class: "clip" }, groupName(group, this.history.group_by)),
        el("span", { class: "latest" }, show(series.latest)),
        el("span", { class: "hint" }, trendInWords(series)),
        isKnown(series.budget) && el("span", { class: series.latest > series.budget ? "worse" : "hint" },
          `${series.latest > series.budget ? "over its " : ""}budget ${show(series.budget)}`)),
      chart ? chart.element : hint("In none of these runs."));
  }

  // Brings a run of one series into view, under the cursor.
  point(group, series, run) {
    this.groups.add(group);
    this.range.choose(this.ranges[0]);
    const chart = this.charts.get(series);
    chart.show(run);
    chart.picture.focus({ preventScroll: true });
    chart.element.scrollIntoView({ block: "center" });
  }
}
