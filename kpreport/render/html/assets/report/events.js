// The ranks' timelines: a lane for each level of a thread's calls and for each stream of a device.
"use strict";

const LANE_HEIGHT = 18;
const LANES_TOP = 22;
const SHORTEST_VIEW = 200; // nanoseconds

function spansOf(numbers, names) {
  let start = 0;
  return Array.from({ length: numbers.length / 4 }, (_, index) => {
    const [gap, length, name, calls] = numbers.slice(4 * index, 4 * index + 4);
    start += gap;
    return { start, end: start + length, calls, ...names[name] };
  });
}

function laneTitle(lane, above) {
  if (lane.rank !== above?.rank) {
    return `Rank ${lane.rank}`;
  }
  if (lane.isDevice) {
    return `GPU ${lane.number}, ${lane.level}`;
  }
  return lane.number !== above.number && `thread ${lane.number}`;
}

class Events {
  constructor(data) {
    const names = rowsOf(data.names);
    this.data = data;
    this.lanes = data.lanes.map((lane) => ({ ...lane, spans: spansOf(lane.spans, names) }));
    let top = LANES_TOP;
    for (const [index, lane] of this.lanes.entries()) {
      lane.title = laneTitle(lane, this.lanes[index - 1]);
      top += index > 0 && lane.rank !== this.lanes[index - 1].rank ? 8 : 0;
      lane.top = top;
      top += LANE_HEIGHT;
    }
    this.whole = [
      Math.min(...this.lanes.map(({ spans }) => spans[0].start)),
      Math.max(...this.lanes.map(({ spans }) => spans.reduce((last, { end }) => Math.max(last, end), 0))),
    ];
    this.whole[1] = Math.max(this.whole[1], this.whole[0] + SHORTEST_VIEW);
    [this.from, this.to] = this.whole;
    this.legend = el("div", { class: "legend end" }, kindLegend(names));
    this.readout = el("span", { class: "muted", "aria-live": "polite" });
    this.element = this.picture(top + 4);
    this.frame = el("div", { class: "events" }, this.element);
    new ResizeObserver(() => this.frame.clientWidth !== this.width && this.draw()).observe(this.frame);
  }

  picture(height) {
    return svg("svg", {
      class: "timed",
      height,
      tabindex: 0,
      role: "application",
      "aria-label": "Events of the ranks. Plus and minus zoom, and the arrow keys move.",
      pointerdown: (event) => {
        this.element.setPointerCapture(event.pointerId);
        this.held = this.timeAt(event);
      },
      pointerup: () => {
        this.held = null;
      },
      pointermove: (event) => (isKnown(this.held) ? this.pan(this.held - this.timeAt(event)) : this.point(event)),
      pointerleave: tooltip.hide,
      dblclick: (event) => this.zoom(0.25, this.timeAt(event)),
      // The wheel scrolls the page until the view has the focus.
      wheel: (event) => {
        if (event.ctrlKey || document.activeElement === this.element) {
          event.preventDefault();
          this.zoom(2 ** clamp(event.deltaY / 200, -1, 1), this.timeAt(event));
        }
      },
      keydown: onKeys({
        "+": () => this.zoom(0.5),
        "=": () => this.zoom(0.5),
        "-": () => this.zoom(2),
        ArrowLeft: () => this.pan((this.from - this.to) / 4),
        ArrowRight: () => this.pan((this.to - this.from) / 4),
        Escape: () => this.show(...this.whole),
      }),
    });
  }

  addSection() {
    const { joined, ranksLeftOut, lanesLeftOut } = this.data;
    addSection("events", "Events",
      [el("span", { class: "choice" },
        button("Zoom in", () => this.zoom(0.5)), button("Zoom out", () => this.zoom(2)), button("All", () => this.show(...this.whole))),
      this.readout, this.legend],
      this.frame,
      hint("Drag to move. Double-click, or click and use the wheel, to zoom. Keys: + and - zoom, arrows move, Esc shows all.",
        joined > 0 && ` To keep this page small, neighbouring calls are joined into blocks of up to ${format.duration(joined)}; --from and --to give a part of the run in more detail.`,
        ranksLeftOut > 0 && ` ${format.many(ranksLeftOut, "more rank")} can be chosen with --ranks.`,
        lanesLeftOut && " Some threads, streams or deep calls are left out; kpreport export --format chrome has them all."));
  }

  get pixels() {
    return this.width - AXIS_MARGIN.left - AXIS_MARGIN.right;
  }

  x(time) {
    return AXIS_MARGIN.left + ((clamp(time, this.from, this.to) - this.from) / (this.to - this.from)) * this.pixels;
  }

  timeAt({ clientX }) {
    return this.from + ((clientX - this.element.getBoundingClientRect().left - AXIS_MARGIN.left) / this.pixels) * (this.to - this.from);
  }

  show(from, to) {
    const length = clamp(to - from, SHORTEST_VIEW, this.whole[1] - this.whole[0]);
    this.from = clamp(from, this.whole[0], this.whole[1] - length);
    this.to = this.from + length;
    tooltip.hide();
    this.draw();
  }

  zoom(factor, centre = (this.from + this.to) / 2) {
    if (factor > 1 || this.to - this.from > SHORTEST_VIEW) {
      this.show(centre - (centre - this.from) * factor, centre + (this.to - centre) * factor);
    }
  }

  pan(time) {
    this.show(this.from + time, this.to + time);
  }

  // Of the spans that share a pixel, the longest is drawn.
  visible({ spans }) {
    const shown = [];
    for (const span of spans.filter(({ start, end }) => end >= this.from && start <= this.to)) {
      const left = this.x(span.start);
      const width = this.x(span.end) - left;
      const last = shown.at(-1);
      if (width >= 1 || !(last?.width < 1 && last.left === Math.floor(left))) {
        shown.push({ span, left: width < 1 ? Math.floor(left) : left, width });
      } else if (width > last.width) {
        Object.assign(last, { span, width });
      }
    }
    return shown;
  }

  drawLane(lane) {
    lane.shown = this.visible(lane);
    const caption = ({ span, left, width }) => {
      const text = span.calls > 1 ? format.many(span.calls, "call") : span.name;
      const room = Math.floor((width - 8) / 6.6);
      return room >= 4 && svg("text", { class: "inside", x: left + 4, y: lane.top + 12.5 }, text.length > room ? `${text.slice(0, room - 1)}…` : text);
    };
    return [
      lane.title && svg("text", { x: AXIS_MARGIN.left - 8, y: lane.top + 12.5, "text-anchor": "end" }, lane.title),
      filledPaths(lane.shown.map(({ span, left, width }) =>
        [kindColour(span) + (width < 4 ? " narrow" : ""), box(left, lane.top, Math.max(width, 1), LANE_HEIGHT - 1)])),
      lane.shown.map(caption),
    ];
  }

  draw() {
    this.width = this.frame.clientWidth;
    if (this.width > 0) {
      fill(this.element,
        timeTicks(this.from, this.to, (time) => this.x(time), 13, this.width),
        this.lanes.map((lane) => this.drawLane(lane)));
      fill(this.readout, `${format.duration(this.to - this.from)} from ${format.duration(this.from)}`);
    }
  }

  point(event) {
    const { left, top } = this.element.getBoundingClientRect();
    const [x, y] = [event.clientX - left, event.clientY - top];
    const lane = this.lanes.find((each) => y >= each.top && y < each.top + LANE_HEIGHT);
    const span = lane?.shown.findLast((each) => x >= each.left && x <= each.left + Math.max(each.width, 1))?.span;
    if (!span) {
      tooltip.hide();
      return;
    }
    tooltip.show(event,
      span.calls > 1 ? `${format.many(span.calls, "call")}, the longest of them ${span.name}` : span.name,
      `${span.kind}, ${format.duration(span.end - span.start)}, from ${(span.start / 1e9).toFixed(6)} s`,
      `Rank ${lane.rank}, ${lane.isDevice ? `GPU ${lane.number}, stream ${lane.level}` : `thread ${lane.number}`}`);
  }
}
