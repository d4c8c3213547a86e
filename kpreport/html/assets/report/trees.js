// The top-down and bottom-up tables.
"use strict";

// At first, nodes are open where a child takes at least this percentage of the time.
const OPEN_SHARE = 3;

class Trees {
  constructor(report) {
    this.report = report;
    this.query = "";
    this.details = new Details(report);
    this.note = hint();
    this.tables = [
      this.table("Top-down", report.topDown, " / ", "Each row holds what ran inside it."),
      this.table("Bottom-up", report.bottomUp, " ← ", "Each label with its self time. Unfold it to see where it was called from."),
    ];
    this.tables[0].grid.openWhere((node) => node.children.some((child) => child.share >= OPEN_SHARE || child.gpuShare >= OPEN_SHARE));
    this.choice = choice("Direction", this.tables, (table) => this.show(table));
    this.show(this.tables[0]);
  }

  addSection() {
    const openAll = (open) => this.shown.grid.openWhere(() => open);
    addSection("tree", "Call tree",
      [this.choice.element, el("span", { class: "choice end" },
        button("Unfold all", () => openAll(true)), button("Fold all", () => openAll(false)))],
      this.tables.map((table) => table.grid.element),
      this.details.element,
      this.note);
  }

  columns(topDown) {
    const { hasGpu, severalRanks, base } = this.report;
    const name = (_, node) => [swatch(kindColour(node)),
      el("span", { class: "clip", title: node.label.slice(0, 600) }, highlighted(node.name, this.query))];
    const change = (percent, node) => (node.added ? el("span", { class: "worse" }, "new") : changeText(percent));
    const slowest = "On the slowest rank";
    return [
      column("Label", "name", name, 240, { text: true, grow: 4 }),
      hasGpu && column("GPU time", "gpu", format.duration, 94),
      hasGpu && column("% of GPU", "gpuShare", shareBar, 110, { grow: 0.6 }),
      hasGpu && severalRanks && column("GPU imb.", "gpuImbalance", format.percent, 92, { help: "Imbalance of GPU time" }),
      hasGpu && base && topDown && column("GPU change", "gpuChange", change, 108, { help: slowest }),
      column(hasGpu ? "Host time" : "Time", "time", format.duration, 94),
      column("% of wall", "share", shareBar, 110, { grow: 0.6 }),
      base && topDown && column("Change", "change", change, 84, { help: slowest }),
      topDown && column("Self", "self", format.duration, 78, { help: "Time less that of its children" }),
      topDown && !hasGpu && column("In kernels", "kernelShare", format.percent, 94, { help: "Share of its time in kernels and copies" }),
      topDown && !hasGpu && this.report.totals.mpi > 0 && column("In MPI", "mpiShare", format.percent, 76, { help: "Share of its time in MPI calls" }),
      column("Calls", "calls", format.count, 76),
      severalRanks && column("Imbalance", "imbalance", format.percent, 98, { help: "Slowest rank's time over the mean, less 100%" }),
      severalRanks && column("Slowest", "max", format.duration, 84, { help: slowest }),
      severalRanks && column("On rank", "maxRank", format.plain, 84, { rising: true }),
    ];
  }

  table(title, tree, joint, meaning) {
    const grid = new Grid({
      name: title,
      rows: tree.root.children,
      columns: this.columns(tree === this.report.topDown),
      sortBy: this.report.hasGpu ? "GPU time" : "Time",
      onSelect: (node) => this.details.show(node, joint),
    });
    return { title, tree, meaning, grid };
  }

  show(table) {
    this.shown = table;
    this.tables.forEach((each) => (each.grid.element.hidden = each !== table));
    this.details.element.hidden = true;
    table.grid.draw();
    fill(this.note, table.meaning,
      table.tree.omitted > 0 && ` The ${format.count(table.tree.omitted)} cheapest rows are left out, to keep this page small.`,
      " Keys: arrows move and fold.");
  }

  // Selects a node of the top-down tree, without changing which table is shown.
  follow(node) {
    if (node.parent && this.shown === this.tables[0]) {
      this.shown.grid.reveal(node);
    }
  }

  search(query) {
    this.query = query;
    this.tables.forEach(({ grid }) => grid.filter(query ? (node) => node.matched : null));
  }
}
