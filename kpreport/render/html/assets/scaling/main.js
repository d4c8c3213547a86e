// The scaling page: a headline, the plots, the nodes that lose the time, and the runs behind them.
"use strict";

function addScalingHeadline(scaling, title) {
  const [base, largest] = [scaling.runs[0], scaling.runs.at(-1)];
  const worst = scaling.nodes[0];
  byId("main").append(el("section", { id: "headline" },
    el("div", null,
      el("h1", null, title),
      el("p", { class: "muted" }, `${scaling.scaling === "strong" ? "Strong" : "Weak"} scaling from ${format.count(base.ranks)} to ${rankCount(largest)}`)),
    scaling.left_out.length > 0 && el("div", { class: "notice" },
      el("ul", null, scaling.left_out.map((run) => el("li", null, `${run.source} is left out: ${run.reason}.`)))),
    el("dl", { class: "tiles" },
      tile(`Wall time at ${rankCount(largest)}`, format.seconds(largest.wall_s), `${format.seconds(base.wall_s)} at ${rankCount(base)}`),
      tile(speedupName(scaling), speedupText(largest.speedup), `${speedupText(largest.ranks / base.ranks)} would be perfect`),
      tile("Efficiency", sharePercent(largest.efficiency)),
      worst?.loss > 0 && tile("Largest loss", sharePercent(worst.loss), worst.name))));
}

function addScalingRuns(scaling) {
  const rows = scaling.runs.map((run) => ({ ...run, ...run.factors }));
  const factor = (title, key) => rows.some((row) => isKnown(row[key]))
    && column(title, key, (value, row) => boundMark(row, key) + sharePercent(value));
  const repeats = (count, row) => (count > 1 ? `${count} runs, ${format.seconds(row.fastest_wall_s)} to ${format.seconds(row.slowest_wall_s)}` : "1 run");
  addSection("runs", "Runs", hint("A run's wall time is that of its slowest rank."), new Grid({
    name: "Runs",
    rows,
    columns: [
      column("Ranks", "ranks", format.count, 70),
      column("Wall", "wall_s", format.seconds),
      column("Speed-up", "speedup", speedupText),
      column("Efficiency", "efficiency", sharePercent),
      factor("Computation", "computation"),
      factor("Parallel", "parallel"),
      factor("Load balance", "load_balance"),
      factor("Serialisation", "serialisation"),
      factor("Transfer", "transfer"),
      rows.some((row) => row.repeats > 1) && column("Median of", "repeats", repeats, 190, { text: true }),
      textColumn("Source", "source", 100, { grow: 1.5 }),
    ],
  }).element);
}

function showScaling(scaling) {
  const largest = scaling.runs.at(-1);
  const title = largest.program || "Scaling";
  addScalingHeadline(scaling, title);
  addPlots(scaling);
  const searches = [addLosses("losses", "Losses", scaling, scaling.nodes,
    `At ${rankCount(largest)} they add up to ${sharePercent(1 - largest.efficiency)} of wall time. Choose a row to plot it.`)];
  if (scaling.gpu_nodes.length > 0) {
    searches.push(addLosses("gpu", "On the GPU", scaling, scaling.gpu_nodes, "This time overlaps the host's, and is no part of the sum above."));
  }
  addScalingRuns(scaling);
  startPage(`${title} · kpmpi scaling`, (query) => format.many(searches.reduce((sum, search) => sum + search(query), 0), "path"));
}

showScaling(pageData());
