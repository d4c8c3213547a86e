// The ranks: their heat map, and a table of each one's summary.
"use strict";

// [key, title, format]. Those that no rank has are left out.
const RANK_FIGURES = [
  ["wall", "Wall", format.duration],
  ["kernel", "Kernels", format.duration],
  ["mpi", "MPI", format.duration],
  ["fence", "Fences", format.duration],
  ["other", "The rest", format.duration],
  ["gpu", "GPU time", format.duration],
  ["views", "Views peak", format.size],
  ["rss", "RSS peak", format.size],
];

function heatRows(report, figures) {
  const summary = figures.map(([key, name, show]) =>
    ({ name, show, values: report.ranks.map((rank) => rank[key]), mean: report.rankMeans[key] }));
  const nodes = report.heat.map(({ node: index, gpu, mean, values }) => {
    const node = report.topDown.nodes[index];
    const note = gpu ? "GPU" : node.children.length > 0 ? "self" : report.hasGpu && "host";
    return { name: node.name, note, node, values, mean, show: format.duration };
  });
  return [...summary, ...nodes];
}

function rankTable(report, figures) {
  const has = (key) => report.ranks.some((rank) => rank[key]);
  const state = (text) => el("span", { class: text && "worse" }, text ?? "finished");
  const device = (name, { gpuId }) => el("span", { title: `${name} ${gpuId}` }, name, el("span", { class: "muted" }, ` ${gpuId}`));
  const optional = [
    textColumn("Cores", "cores", 70, { grow: 0.4, key: "cores" }),
    ...figures.map(([key, title, show]) => column(title, key, show, title.length > 7 ? 102 : 82, { key })),
    column("GPU", "gpuName", device, 130, { text: true, grow: 1.5, key: "gpuName" }),
    column("GPU busy", "busyShare", format.percent, 94, { key: "busyShare" }),
    column("Copies", "bandwidth", (rate) => (isKnown(rate) ? `${format.size(rate)}/s` : "-"), 94, { key: "bandwidth", help: "Bandwidth of the GPU's copies" }),
    column("GPU memory", "gpuMemory", format.size, 112, { key: "gpuMemory", help: "Peak of all device memory, Views or not" }),
  ];
  return new Grid({
    name: "Ranks",
    rows: report.ranks,
    sortBy: "Rank",
    columns: [
      column("Rank", "rank", format.plain, 68, { rising: true }),
      textColumn("Host", "host", 100, { grow: 1 }),
      has("state") && column("State", "state", state, 96, { text: true }),
      ...optional.filter(({ key }) => has(key)),
    ],
  });
}

function addRanks(report, showNode) {
  if (report.ranks.length === 0) {
    return;
  }
  const figures = RANK_FIGURES.filter(([key]) => report.ranks.some((rank) => rank[key]));
  const heat = report.ranks.length > 1 && new Heat(report.ranks, heatRows(report, figures), showNode);
  addSection("ranks", "Ranks",
    heat && [heat.reset, el("div", { class: "legend end" }, "Against the row's mean:", changeLegend())],
    heat && [heat.element, heat.readout],
    heat && !report.run.readByRank && hint("This input holds each rank's summary only. From rank files, the map also shows the costliest nodes."),
    rankTable(report, figures).element);
}
