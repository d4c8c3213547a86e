// The efficiency tree, in which each product stands beside its factors, and the causes of waiting.
"use strict";

// POP takes a factor below this percentage as worth a closer look.
const LOW_FACTOR = 80;

function factorBox({ name, percent, bound, loss, isProduct }) {
  const low = isKnown(percent) && percent < LOW_FACTOR;
  return el("div", { class: ["factor", isProduct && "product", low && "low"].filter(Boolean).join(" ") },
    el("div", { class: "bar" },
      el("span", { class: "name" }, name),
      el("strong", { class: low && "worse" }, isKnown(percent) && bound, format.percent(percent))),
    el("div", { class: "level-bar" }, el("span", { style: `width:${percent ?? 0}%` })),
    hint(isKnown(percent) ? `Lost where ${loss}.` : "This input does not hold it."));
}

// [[product, factor, ...], ...] for the products that are known.
function factorGroups(factors) {
  const groups = [];
  for (const factor of factors) {
    if (factor.isProduct) {
      groups.push([]);
    }
    groups.at(-1).push(factor);
  }
  return groups.filter(([product]) => isKnown(product.percent));
}

function causeTable(report, causes, showNode) {
  const wall = report.topDown.root.time;
  const lateRank = (rank, cause) => {
    if (rank === null) return cause.inTurn ? "in turn" : "changes";
    return `${rank}${cause.withOthers ? " and others" : ""}`;
  };
  return new Grid({
    name: "Causes of waiting",
    rows: causes.map((cause) => ({ ...cause, share: (100 * cause.wait) / wall })),
    columns: [
      textColumn("What the late rank did for longer", "path", 240, { grow: 2 }),
      textColumn("Kind", "kind", 90),
      causes.some((cause) => cause.function) && textColumn("Function", "function", 160, { grow: 1 }),
      column("Late rank", "rank", lateRank, 110),
      column("Waiting", "wait", (wait, cause) => (cause.isBound ? "≥ " : "") + format.duration(wait)),
      column("Of wall time", "share", shareBar, 130, { grow: 0.6 }),
    ],
    onActivate: (cause) => cause.node !== null && showNode(report.topDown.nodes[cause.node]),
  }).element;
}

function addEfficiency(report, showNode) {
  // One rank has nobody to wait for, so only its GPU's factors say anything.
  const hostFactors = rowsOf(report.factors)[0].name;
  const groups = factorGroups(rowsOf(report.factors)).filter(([product]) => report.run.ranks > 1 || product.name !== hostFactors);
  if (groups.length === 0) {
    return;
  }
  const causes = rowsOf(report.causes);
  addSection("efficiency", "Efficiency", hint("Of the whole run. Each efficiency is the product of the factors beside it."),
    el("div", { class: "factor-trees" }, groups.map(([product, ...factors]) =>
      el("ul", { class: "factor-tree" }, el("li", null, factorBox(product), el("ul", null, factors.map((factor) => el("li", null, factorBox(factor)))))))),
    causes.length > 0 && causeTable(report, causes, showNode),
    causes.some((cause) => cause.isBound) && hint("≥ marks a lower bound: some of the time in MPI could be either waiting or transfer."));
}
