// All that the page knows of one node, for the panel under the flame graph and the tables.
"use strict";

const onRank = (text, rank) => (isKnown(rank) ? `${text} on rank ${rank}` : text);

// "file:line" without its folders, which the title keeps.
function shortSite(site) {
  return el("code", { title: site }, site?.replace(/^.*\/(?=[^/]*:\d+$)/, "") ?? "-");
}

function againstBase(base, now, percent) {
  return [`${format.duration(base)} → ${format.duration(now)} `, isKnown(percent) && changeText(percent)];
}

function nodeFigures(node, report) {
  const spread = report.severalRanks;
  const gpu = report.hasGpu && node.gpu !== 0;
  const compared = report.base && "change" in node;
  return [
    [report.hasGpu ? "Host time" : "Time", `${format.duration(node.time)} (${format.percent(node.share)} of wall)`],
    ["Self", "self" in node && format.duration(node.self)],
    ["Calls", node.parent && !SAMPLED_KINDS.includes(node.kind) && format.count(node.calls)],
    ["One call", node.parent && isKnown(node.callMax) && `${format.duration(node.callMin)} to ${format.duration(node.callMax)}`],
    ["Slowest", spread && onRank(format.duration(node.max), node.maxRank)],
    ["Fastest", spread && "min" in node && onRank(format.duration(node.min), node.minRank)],
    ["Imbalance", spread && format.percent(node.imbalance)],
    ["GPU time", gpu && format.duration(node.gpu)],
    ["Error of that estimate", gpu && isKnown(node.gpuError) && `±${format.percent(node.gpuError)}`],
    ["GPU, slowest", gpu && spread && onRank(format.duration(node.gpuMax), node.gpuMaxRank)],
    ["GPU imbalance", gpu && spread && format.percent(node.gpuImbalance)],
    ...report.metrics.map(({ name, key, show }) => [name, node[key] > 0 && show(node[key])]),
    [spread ? "Slowest, against base" : "Against base", compared && (node.added ? "new" : againstBase(node.baseMax, node.max, node.change))],
    [spread ? "GPU, slowest, against base" : "GPU, against base", compared && gpu && !node.added && againstBase(node.baseGpuMax, node.gpuMax, node.gpuChange)],
    ["Timed", node.launchOnly && "launch only"],
    ["kpmpi's overhead", isKnown(node.overhead) && format.percent(node.overhead)],
    ["Called from", node.lines?.split("\n").map((line) => el("code", { style: "display:block" }, line))],
    ["Source", !node.lines && node.site && el("code", null, node.site)],
  ].filter(([, value]) => value);
}

class Details {
  constructor(report) {
    this.report = report;
    this.element = el("div", { class: "details", "aria-live": "polite", hidden: true });
  }

  // `joint` stands between the labels of the path.
  show(node, joint = " / ") {
    this.element.hidden = false;
    fill(this.element,
      el("p", { class: "name" },
        swatch(kindColour(node)),
        el("span", { class: "muted" }, pathOf(node).slice(0, -1).map((above) => inPath(above.name) + joint)),
        el("b", null, inPath(node.label)),
        node.parent && el("span", { class: "muted" }, ` · ${node.kind}`)),
      el("dl", null, nodeFigures(node, this.report).map(([name, value]) =>
        el("div", null, el("dt", null, name), el("dd", null, value)))));
  }
}
