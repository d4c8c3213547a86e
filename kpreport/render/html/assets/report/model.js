// Turns the page's data, which kpreport/render/html/*_data.c write, into linked rows. Times are
// nanoseconds and sizes bytes. A figure that is not known is null or missing.
"use strict";

// [[name, ...], [value, ...], ...] as objects.
function rowsOf([names, ...rows]) {
  return rows.map((values) => {
    const row = {};
    for (const [index, name] of names.entries()) {
      row[name] = values[index];
    }
    return row;
  });
}

// Parents come before their children, and the root first.
function treeOf(tree, labels, { kinds, outsideLabel }) {
  const nodes = rowsOf(tree.nodes);
  for (const node of nodes) {
    const { short, whole } = labels[node.label];
    node.parent = node.parent === null ? null : nodes[node.parent];
    node.kind = kinds[node.kind];
    const name = node.kind === "root" ? outsideLabel : short;
    node.name = node.parent ? name : "Whole run";
    node.label = whole ?? node.name;
    node.depth = node.parent ? node.parent.depth + 1 : 0;
    node.children = [];
    node.parent?.children.push(node);
  }
  const linked = { nodes, root: nodes[0], omitted: tree.omitted };
  for (const node of nodes) {
    node.tree = linked;
  }
  return linked;
}

function pathOf(node) {
  const path = [];
  for (; node.parent; node = node.parent) {
    path.push(node);
  }
  return path.reverse();
}

const pathText = (node) => (node.parent ? pathOf(node).map((each) => inPath(each.name)).join(" / ") : node.name);

// Sets `matched` on each node, and `holdsMatch` on it and all above it. Returns how many matched.
function markMatches({ nodes }, query) {
  for (const node of nodes) {
    node.matched = Boolean(query && node.parent) && node.label.toLowerCase().includes(query);
    node.holdsMatch = false;
  }
  const matches = nodes.filter((node) => node.matched);
  for (let node of matches) {
    for (; node && !node.holdsMatch; node = node.parent) {
      node.holdsMatch = true;
    }
  }
  return matches.length;
}

function loadReport() {
  const data = pageData();
  const labels = rowsOf(data.labels);
  const topDown = treeOf(data.topDown, labels, data);
  const byCalls = data.byCalls && treeOf(data.byCalls, labels, data);
  const hasRegions = topDown.nodes.some((node) => node.kind === "region" && node.label !== data.otherThreadsLabel && !node.label.startsWith("Kokkos"));
  const hasFunctions = byCalls?.nodes.some((node) => node.kind === "function");
  return {
    ...data,
    topDown,
    byCalls,
    // Only the tree by regions is compared with a base.
    opensOnCalls: Boolean(hasFunctions && !hasRegions && !data.base),
    bottomUp: treeOf(data.bottomUp, labels, data),
    metrics: rowsOf(data.metrics).map((metric, index) => ({ name: metric.name, key: `metric${index}`, show: format[metric.format] })),
    findings: rowsOf(data.findings),
    ranks: rowsOf(data.ranks),
    hasGpu: "gpu" in topDown.root,
    hasEstimates: topDown.root.gpuError > 0,
    // Another tool's output may not say how many ranks it covers.
    severalRanks: data.run.ranksPresent > 1 || data.run.ranks === 0,
  };
}
