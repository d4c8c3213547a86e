// The run over time: what a step's time is made of, and how busy each rank is. A brush over both
// chooses the bins that the flame graph and the call tree then show.
"use strict";

const PART_COLOURS = ["part1", "part2", "part3", "part4", "part5", "part6"];
const MPI_COLOURS = ["part-mpi1", "part-mpi2"];
const BINS_THAT_RESOLVE_A_STEP = 4;
const AXIS_MARGIN = { left: 92, right: 14 };

const box = (x, y, width, height) => `M${x.toFixed(1)} ${y.toFixed(1)}h${width.toFixed(1)}v${height.toFixed(1)}h${(-width).toFixed(1)}z`;

// One path for each colour, from [colour, box] pairs.
function filledPaths(shapes) {
  const byColour = new Map();
  for (const [colour, shape] of shapes) {
    byColour.set(colour, (byColour.get(colour) ?? "") + shape);
  }
  return [...byColour].map(([colour, d]) => svg("path", { class: `filled ${colour}`, d }));
}

// Round times between two, with as many digits as tell them apart.
function timeTicks(from, to, x, y, width) {
  const step = roundStep(Math.max((to - from) / Math.max(1, Math.floor((width - AXIS_MARGIN.left) / 120)), 1));
  const decimals = clamp(9 - Math.floor(Math.log10(step)), 0, 9);
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step).map((time) =>
    svg("text", { x: x(time), y, "text-anchor": x(time) > width - 40 ? "end" : "middle" }, `${(time / 1e9).toFixed(decimals)} s`));
}

// The nodes with the most time of their own in the loop, on the device for what ran there.
function largestParts(report, tracks) {
  const steps = report.overTime.loop && rowsOf(report.overTime.loop.bins);
  const inLoop = rowsOf(report.overTime.bins).map(({ start, end }) => !steps || (start >= steps[0].start && end <= steps.at(-1).end));
  const weight = (times) => sumOf(times.filter((_, bin) => inLoop[bin]), 0);
  const ownTime = ({ node, self, gpu }) => self.map((time, bin) => (gpu && node.kind === "fence" ? 0 : Math.max(time, gpu?.[bin] ?? 0)));
  const colours = { mpi: [...MPI_COLOURS], other: [...PART_COLOURS] };
  const all = weight(tracks[0].time);
  const parts = tracks.filter(({ node }) => !pathOf(node).some((above) => isOtherThreads(above, report)))
    .map((track) => ({ node: track.node, name: track.node.parent ? track.node.name : report.outsideLabel, times: ownTime(track) }))
    .filter(({ times }) => weight(times) > 0.005 * all)
    .sort((a, b) => weight(b.times) - weight(a.times))
    .slice(0, PART_COLOURS.length);
  const needsPlace = (part) => part.node.depth > 1 && parts.some((other) => other !== part && other.name === part.name);
  return parts.map((part) => ({
    ...part,
    name: needsPlace(part) ? `${part.name} in ${part.node.parent.name}` : part.name,
    colour: (part.node.kind === "mpi" && colours.mpi.shift()) || colours.other.shift(),
  }));
}

// Cuts the bins from `first` to below `end` into stretches [first, end] in which each of `shares`,
// a list of percentages by bin, is steady. A bin ends in the middle of a step, so it can hold more
// or less than its part of that step's waiting, and the next bin makes up for it. Only where a
// share's running sum strays from a straight line by more than the bins' `slack` has it changed.
function steadyStretches(bins, shares, slack, first, end) {
  let cut = { at: null, excess: 0 };
  for (const share of shares) {
    const mean = meanOver(bins, share, first, end);
    let ahead = 0;
    for (let bin = first; bin < end - 1; bin++) {
      ahead += ((share[bin] - mean) / 100) * (bins[bin].end - bins[bin].start);
      const excess = Math.abs(ahead) - Math.min(slack[bin], slack[bin + 1]);
      cut = excess > cut.excess ? { at: bin + 1, excess } : cut;
    }
  }
  if (cut.at === null) {
    return [[first, end]];
  }
  return [...steadyStretches(bins, shares, slack, first, cut.at), ...steadyStretches(bins, shares, slack, cut.at, end)];
}

function meanOver(bins, values, first, end) {
  const weighted = values.slice(first, end).map((value, index) => value * (bins[first + index].end - bins[first + index].start));
  return sumOf(weighted, 0) / (bins[end - 1].end - bins[first].start);
}

class OverTime {
  static STACK = { top: 24, height: 170 };

  constructor(report, tracks, onBrush) {
    const { bins, loop } = report.overTime;
    Object.assign(this, { report, loop, onBrush, bins: rowsOf(bins), parts: largestParts(report, tracks), range: null, at: null });
    this.wall = tracks[0].time;
    this.first = Math.max(this.wall.findIndex((time) => time > 0), 0);
    this.binWidth = Math.max(...this.bins.map(({ start, end }) => end - start));
    this.bars = this.makeBars();
    this.strips = this.makeStrips();
    this.readout = el("p", { class: "hint timed-readout", "aria-live": "polite" });
    this.reset = button("Whole run", () => this.choose(null), { disabled: "" });
    this.element = svg("svg", {
      class: "timed",
      tabindex: 0,
      role: "application",
      "aria-label": "The run over time. The arrow keys read its values, and with Shift choose a part of it.",
      pointerdown: (event) => this.startDrag(event),
      pointermove: (event) => this.drag(event),
      pointerup: () => this.endDrag(),
      keydown: (event) => onKeys({
        ArrowLeft: () => this.move(-1, event.shiftKey),
        ArrowRight: () => this.move(1, event.shiftKey),
        Home: () => this.move(-Infinity, event.shiftKey),
        End: () => this.move(Infinity, event.shiftKey),
        Escape: () => this.choose(null),
      })(event),
    });
    this.frame = el("div", null, this.element);
    new ResizeObserver(() => this.frame.clientWidth !== this.width && this.draw()).observe(this.frame);
  }

  // A bar is the mean step of some steps. Without a loop, it is a bin, in percent.
  makeBars() {
    const spans = this.loop ? rowsOf(this.loop.bins) : this.bins.slice(this.first);
    return spans.map((span) => {
      const shares = this.bins.map(({ start, end }) => Math.max(Math.min(end, span.end) - Math.max(start, span.start), 0) / Math.max(end - start, 1));
      const within = (times) => times.reduce((sum, time, bin) => sum + time * shares[bin], 0);
      const wall = within(this.wall);
      const height = this.loop ? span.time : 100 * (wall > 0);
      const values = this.parts.map(({ times }) => (wall > 0 ? (height * within(times)) / wall : 0));
      return { ...span, values, rest: Math.max(height - sumOf(values, 0), 0), height };
    });
  }

  // A strip has, for each bin, a cell of `makeCells`.
  makeStrips() {
    const { strips } = this.report.overTime;
    if (!this.report.severalRanks || !this.bins.some(({ busy }) => isKnown(busy) && busy < 100)) {
      return [];
    }
    if (strips.length > 0) {
      return strips.map(({ first, last, cells }) => ({ name: first === last ? `Rank ${first}` : `${first}-${last}`, cells: this.makeCells(cells) }));
    }
    return [
      { name: "Busiest rank", cells: this.makeCells(this.bins.map((bin) => [bin.busiest, bin.busiestRank])) },
      { name: "Idlest rank", cells: this.makeCells(this.bins.map((bin) => [bin.idlest, bin.idlestRank])) },
    ];
  }

  // How much time the edge of a bin can move to the next one: a step, which also covers a late rank
  // that rotates. It is 0 outside the loop, and where the bins show the inside of a step.
  slackOf({ start, end }) {
    const bar = this.loop && this.barAt((start + end) / 2);
    return bar && bar.height < BINS_THAT_RESOLVE_A_STEP * this.binWidth ? bar.height : 0;
  }

  barAt(time) {
    return this.bars.find(({ start, end }) => start <= time && time < end);
  }

  // From [share outside MPI, rank] by bin. A cell has that share and the `mean` of all ranks, both
  // over the steady stretch that its bin lies in.
  makeCells(measured) {
    const { bins } = this;
    const shares = [measured.map(([busy]) => busy), bins.map(({ busy }) => busy)];
    const slack = bins.map((bin, index) => (shares.every((share) => isKnown(share[index])) ? this.slackOf(bin) : 0));
    const cells = measured.map(([busy, rank], bin) => ({ busy, rank, mean: bins[bin].busy }));
    for (let first = 0, end = 1; first < bins.length; first = end++) {
      while (slack[first] > 0 && slack[end] > 0) end++;
      for (const [from, to] of end - first > 1 ? steadyStretches(bins, shares, slack, first, end) : []) {
        const [busy, mean] = shares.map((share) => meanOver(bins, share, from, to));
        const ranks = new Set(cells.slice(from, to).map(({ rank }) => rank));
        cells.fill({ busy, mean, rank: ranks.size === 1 ? cells[from].rank : null }, from, to);
      }
    }
    return cells;
  }

  addSection() {
    const { loop } = this;
    const steady = loop?.firstSteady < loop?.endSteady && button("Steady steps", () => this.choose([loop.firstSteady, loop.endSteady]));
    addSection("over-time", "Over time",
      [steady, this.reset, loop && el("span", { class: "muted" },
        `${format.many(loop.count, "step")}, each ${loop.numbered ? "a region such as" : "a call of"} ${loop.path}`, loop.warmUp > 0 && `, with a warm-up of ${format.many(loop.warmUp, "step")}`)],
      el("div", { class: "legend" },
        [...this.parts, { name: "all else", colour: "part-rest" }].map(({ name, colour }) => el("span", { class: "clip", title: name }, swatch(colour), name))),
      this.frame,
      this.strips.length > 0 && el("div", { class: "legend" }, "Time outside MPI, against the mean of the ranks:", changeLegend()),
      this.readout,
      hint("Drag to choose a part of the run for the flame graph and the call tree. Keys: arrows read, Shift and arrows choose, Esc goes back."));
  }

  x(time) {
    const [from, to] = [this.bins[this.first].start, this.bins.at(-1).end];
    return AXIS_MARGIN.left + ((clamp(time, from, to) - from) / (to - from)) * (this.width - AXIS_MARGIN.left - AXIS_MARGIN.right);
  }

  drawBars() {
    const { top, height } = OverTime.STACK;
    const heights = this.bars.map((bar) => Math.max(bar.height, sumOf(bar.values, 0))).sort((a, b) => a - b);
    // A single very slow step would flatten all the others.
    const highest = Math.min(heights.at(-1), 3 * heights[Math.floor(0.95 * heights.length)]) || 1;
    const step = roundStep(highest / 5);
    const levels = Array.from({ length: Math.ceil(highest / step - 1e-9) + 1 }, (_, index) => index * step);
    const y = (value) => top + height * (1 - Math.min(value / levels.at(-1), 1));
    const colours = [...this.parts.map(({ colour }) => colour), "part-rest"];
    const shapes = this.bars.flatMap(({ start, end, values, rest }) => [...values, rest].map((value, index) => {
      const below = sumOf(values, 0, index);
      return [colours[index], box(this.x(start), y(below + value), this.x(end) - this.x(start) + 0.3, y(below) - y(below + value))];
    }));
    return [
      svg("text", { class: "title", x: AXIS_MARGIN.left, y: 13 }, this.loop ? "Time per step" : "Share of the time"),
      levels.map((level) => [
        svg("path", { class: "rule", d: `M${AXIS_MARGIN.left} ${Math.round(y(level)) + 0.5}H${this.width - AXIS_MARGIN.right}` }),
        svg("text", { x: AXIS_MARGIN.left - 8, y: y(level) + 4, "text-anchor": "end" }, this.loop ? format.duration(level) : `${level}%`),
      ]),
      filledPaths(shapes),
    ];
  }

  drawStrips(top, height) {
    const labelEvery = Math.ceil(13 / height);
    const shapes = this.strips.flatMap(({ cells }, row) => cells.map(({ busy, mean }, bin) => {
      const { start, end } = this.bins[bin];
      const colour = changeColour(isKnown(busy) && mean > 0 ? 100 * (busy / mean - 1) : null);
      return [colour, box(this.x(start), top + row * height, this.x(end) - this.x(start) + 0.3, height - 1)];
    }));
    return [
      svg("text", { class: "title", x: AXIS_MARGIN.left, y: top - 7 }, "Ranks over time"),
      this.strips.map(({ name }, row) => row % labelEvery === 0 &&
        svg("text", { x: AXIS_MARGIN.left - 8, y: top + (row + 0.5) * height + 3, "text-anchor": "end" }, name)),
      filledPaths(shapes),
    ];
  }

  draw() {
    this.width = this.frame.clientWidth;
    if (this.width === 0) {
      return;
    }
    const axis = OverTime.STACK.top + OverTime.STACK.height + 16;
    this.stripTop = axis + 30;
    this.stripHeight = clamp(Math.floor(224 / this.strips.length), 7, 18);
    this.bottom = this.strips.length > 0 ? this.stripTop + this.strips.length * this.stripHeight : axis - 16;
    this.element.setAttribute("height", Math.max(this.bottom, axis) + 6);
    this.overlay = svg("g");
    fill(this.element,
      this.drawBars(),
      timeTicks(this.bins[this.first].start, this.bins.at(-1).end, (time) => this.x(time), axis, this.width),
      this.strips.length > 0 && this.drawStrips(this.stripTop, this.stripHeight),
      this.overlay);
    this.drawOverlay();
  }

  drawOverlay() {
    const { top } = OverTime.STACK;
    const band = (name, from, to) => svg("rect", { class: name, x: this.x(from), y: top, width: this.x(to) - this.x(from), height: this.bottom - top });
    const [from, to] = this.range ? this.times(this.range) : [];
    fill(this.overlay,
      this.range && [band("veil", 0, from), band("veil", to, Infinity), band("brush", from, to)],
      this.at !== null && band("cursor", this.bins[this.at].start, this.bins[this.at].end));
  }

  times([first, end]) {
    return [this.bins[first].start, this.bins[end - 1].end];
  }

  describe(index, row) {
    const bin = this.bins[index];
    const bar = this.barAt((bin.start + bin.end) / 2);
    const show = this.loop ? format.duration : format.percent;
    const { busy, rank, mean } = this.strips[row]?.cells[index] ?? { busy: bin.busiest, rank: bin.busiestRank, mean: bin.busy };
    const steps = bar?.steps === 1 ? `step ${bar.first}` : `steps ${bar?.first} to ${bar?.first + bar?.steps - 1}`;
    return [
      el("b", null, `At ${format.duration(bin.start)}`, bar && this.loop && `, ${steps}: ${format.duration(bar.height)} a step`),
      bar && this.parts.map(({ name }, part) => ` · ${name} ${show(bar.values[part])}`),
      this.strips.length > 0 && isKnown(busy) && ` · ${onRank(`outside MPI ${format.percent(busy)}`, rank)}, against a mean of ${format.percent(mean)}`,
    ];
  }

  point(index, row) {
    this.at = clamp(index, this.first, this.bins.length - 1);
    fill(this.readout, this.describe(this.at, row));
    this.drawOverlay();
  }

  pointAt({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    const index = this.bins.findIndex(({ end }) => this.x(end) > clientX - left);
    this.point(index < 0 ? this.bins.length : index, Math.floor((clientY - top - this.stripTop) / this.stripHeight));
  }

  rangeToCursor() {
    return [Math.min(this.anchor, this.at), Math.max(this.anchor, this.at) + 1];
  }

  startDrag(event) {
    this.element.setPointerCapture(event.pointerId);
    this.pointAt(event);
    this.anchor = this.at;
    this.dragging = true;
    this.dragged = false;
  }

  drag(event) {
    this.pointAt(event);
    if (this.dragging && (this.dragged || this.at !== this.anchor)) {
      this.dragged = true;
      this.range = this.rangeToCursor();
      this.drawOverlay();
    }
  }

  // A click without a drag goes back to the whole run.
  endDrag() {
    if (this.dragging) {
      this.dragging = false;
      this.choose(this.dragged ? this.range : null);
    }
  }

  move(bins, extending) {
    this.anchor ??= this.first;
    this.point(this.at === null ? this.first : this.at + bins);
    if (extending) {
      this.choose(this.rangeToCursor());
    } else {
      this.anchor = this.at;
    }
  }

  choose(range) {
    this.range = range;
    this.reset.disabled = !range;
    this.drawOverlay();
    this.onBrush(range, range && this.times(range));
  }
}

// Says in each section that follows the brush which part of the run it shows.
function markNarrowed(times) {
  for (const old of document.querySelectorAll(".narrowed")) {
    old.remove();
  }
  if (!times) {
    return;
  }
  const [from, to] = times.map((time) => (time / 1e9).toFixed(3));
  for (const id of ["flame", "tree"]) {
    byId(id).querySelector("h2").after(el("span", { class: "badge narrowed" }, `Only ${from} s to ${to} s`));
  }
  byId("over-time").append(el("p", { class: "hint narrowed" },
    "The trees leave out small nodes, functions and the spread over ranks, and the other sections still show the whole run. For a page of this part alone, give kpreport ",
    el("code", null, `--from ${from} --to ${to}`), "."));
}

// `redraw` is called when the figures of the trees' nodes have changed.
function addOverTime(report, redraw) {
  if (report.window) {
    byId("main").prepend(el("p", { class: "notice" }, report.window));
  }
  const events = report.events && new Events(report.events);
  if (report.overTime) {
    const tracks = tracksOf(report);
    const narrowing = new Narrowing(report, tracks);
    new OverTime(report, tracks, (range, times) => {
      narrowing.apply(range);
      markNarrowed(times);
      redraw();
      events?.show(...(times ?? events.whole));
    }).addSection();
  }
  events?.addSection();
}
