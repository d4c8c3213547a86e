// With --base: the paths whose own time changed most, those that are gone among them.
"use strict";

function addChanges(report, showNode) {
  const gained = (ns) => el("span", { class: ns > 0 ? "worse" : "better" }, (ns > 0 ? "+" : "") + format.duration(ns));
  const percent = (value, { base, now }) => {
    if (now === null) {
      return "gone";
    }
    return base === null ? "new" : changeText(value);
  };
  const grid = new Grid({
    name: "Changes",
    rows: rowsOf(report.base.changes),
    columns: [
      textColumn("Path", "path", 240, { grow: 4 }),
      report.hasGpu && textColumn("Figure", "figure", 90),
      column("Base", "base", format.duration, 90),
      column("Now", "now", format.duration, 90),
      column("Difference", "difference", gained, 104),
      column("Change", "change", percent, 90),
    ],
    onActivate: (row) => isKnown(row.node) && showNode(report.topDown.nodes[row.node]),
  });
  addSection("changes", "Changes", hint(report.severalRanks ? "Self time on the slowest rank, largest differences first" : "Self time, largest differences first"),
    grid.element,
    hint("Some differences are only noise. ", el("code", null, "kpreport compare"), " tells noise from regressions."));
}
