// Memory by space: its peak, what was live then, and its use over time where that was recorded.
"use strict";

function usageChart({ space, usage: { points } }) {
  const end = points.at(-1)[0];
  const ticks = (count) => {
    const step = roundStep(Math.max(end, 1) / (count + 1));
    return Array.from({ length: Math.floor(end / step) + 1 }, (_, index) => [index * step, format.duration(index * step)]);
  };
  return new Chart({
    name: `Use of ${space} over time`,
    from: 0,
    to: end,
    top: Math.max(...points.map(([, bytes]) => bytes)),
    binary: true,
    showY: format.size,
    points,
    ticks,
    describe: (index) => [el("b", null, format.size(points[index][1])), ` at ${format.duration(points[index][0])}`],
    draw(x, y) {
      const steps = points.map(([time, size]) => `H${x(time).toFixed(1)}V${y(size).toFixed(1)}`);
      const line = `M${x(0)} ${y(0)}${steps.join("")}H${x(end)}`;
      return [svg("path", { class: "area", d: `${line}V${y(0)}Z` }), svg("path", { class: "values", d: line })];
    },
  });
}

function spaceBlock(space, severalRanks) {
  const rows = [...rowsOf(space.atPeak), space.others && { label: "[all others]", ...space.others }].filter(Boolean);
  const grid = new Grid({
    name: `In use at the peak of ${space.space}`,
    rows,
    sortBy: "Size",
    columns: [
      textColumn("In use at the peak", "label", 180, { grow: 2 }),
      column("Size", "bytes", format.size, 90),
      column("% of peak", "share", shareBar, 120, { grow: 0.8 }),
      column("Count", "count", format.count, 76),
      textColumn("Allocated in", "path", 180, { grow: 2 }),
      rows.some((row) => row.site) && column("Source", "site", shortSite, 160, { text: true, grow: 2 }),
    ],
  });
  return el("div", { class: "space stack" },
    el("div", { class: "bar" },
      el("h3", null, format.label(space.space)),
      el("span", null, "peak ", el("b", null, format.size(space.peak)), severalRanks && onRank("", space.peakRank)),
      el("span", { class: "muted" }, [
        severalRanks && `mean peak ${format.size(space.meanPeak)}`,
        format.many(space.allocs, "allocation"),
        space.live > 0 && `${format.size(space.live)} never freed`,
      ].filter(Boolean).join(" · "))),
    space.usage && [severalRanks && hint(`Over time, on rank ${space.usage.rank}`), usageChart(space).element],
    rows.length > 0 && grid.element);
}

function addMemory({ memory, severalRanks }) {
  addSection("memory", "Memory", memory.length === 0 && hint("This profile holds no allocations."),
    memory.map((space) => spaceBlock(space, severalRanks)),
    memory.length > 0 && !memory.some((space) => space.usage) &&
      hint("To see memory over time, record with ", el("code", null, "KPMPI_TIMELINE=1"), " and give kpreport the rank files."));
}
