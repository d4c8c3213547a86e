// The nodes' losses: a table of all, and plots of the costliest and of the one that is chosen.
"use strict";

const NODES_PLOTTED = 6;

function lossBar(loss, largest) {
  return el("span", { class: loss < 0 ? "loss gain" : "loss" },
    el("span", { class: "length" }, el("span", { style: `width:${largest > 0 ? (Math.abs(loss) / largest) * 100 : 0}%` })),
    el("span", null, sharePercent(loss)));
}

// Returns a function that searches the table, and gives the number of nodes found.
function addLosses(id, title, scaling, nodes, note) {
  const rows = nodes.map((node) => ({ ...node, first: node.self_s[0], last: node.self_s.at(-1) }));
  const largest = Math.max(Math.abs(rows[0].loss), Math.abs(rows.at(-1).loss));
  const plots = el("div", { class: "plots" });
  function drawPlots(chosen) {
    const costliest = rows.slice(0, NODES_PLOTTED);
    const shown = chosen && !costliest.includes(chosen) ? [chosen, ...costliest.slice(0, -1)] : costliest;
    fill(plots, shown.map((row) => timePlot(row.name, scaling, row.self_s)));
  }
  const grid = new Grid({
    name: title,
    rows,
    sortBy: "Loss",
    columns: [
      textColumn("Path", "name", 200, { grow: 3 }),
      column("Loss", "loss", (loss) => lossBar(loss, largest), 170, { grow: 1, help: "Time beyond perfect scaling, as a share of wall time" }),
      column("Time lost", "lost_s", format.seconds),
      column(`At ${rankCount(scaling.runs[0])}`, "first", format.seconds),
      column(`At ${rankCount(scaling.runs.at(-1))}`, "last", format.seconds),
      column("Goes as", "exponent", (power) => (isKnown(power) ? ["p", el("sup", null, fixed(power, 2))] : "-"), 78,
        { help: "The power of the number of ranks that fits its time best" }),
    ],
    onSelect: drawPlots,
  });
  drawPlots(null);
  addSection(id, title, hint(note), grid.element, plots);
  return (query) => {
    const matches = (row) => row.path.join("/").toLowerCase().includes(query);
    grid.filter(query ? matches : null);
    return rows.filter(matches).length;
  };
}
