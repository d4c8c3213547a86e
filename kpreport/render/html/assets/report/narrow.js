// Gives the nodes of both trees the figures of some bins of the run, and back those of all of it.
"use strict";

// What describes a node, and so stays while its figures are swapped.
const NODE_IDENTITY = new Set(["parent", "children", "tree", "kind", "name", "label", "depth", "site", "launchOnly", "matched", "holdsMatch"]);

const sumOf = (values, first, end) => values.slice(first, end).reduce((sum, value) => sum + value, 0);
const isOtherThreads = (node, report) => node.depth === 1 && node.label === report.otherThreadsLabel;

class Narrowing {
  // A track is {node, calls, time, self, gpu}, each but the first by bin.
  constructor(report, tracks) {
    Object.assign(this, { report, tracks });
    this.whole = null;
  }

  // `range` is [first, end] in bins, or null for the whole run.
  apply(range) {
    const { topDown, bottomUp, byCalls } = this.report;
    this.whole ??= [topDown, bottomUp, byCalls].filter(Boolean).flatMap(({ nodes }) => nodes).map((node) =>
      ({ node, children: [...node.children], figures: Object.entries(node).filter(([name]) => !NODE_IDENTITY.has(name)) }));
    this.childrenOf ??= new Map(this.whole.map(({ node, children }) => [node, children]));
    for (const { node, figures } of this.whole) {
      for (const [name, value] of figures) {
        node[name] = range ? null : value;
      }
    }
    for (const { node } of this.whole.filter((each) => !each.node.parent)) {
      node.name = node.label = range ? "Chosen part" : "Whole run";
    }
    if (range) {
      this.setFigures(...range);
    }
    // The tables hold on to these lists, so they are changed in place.
    for (const { node, children } of this.whole) {
      node.children.length = 0;
      for (const child of children.filter(({ time, calls, gpu }) => !range || time > 0 || calls > 0 || gpu > 0)) {
        node.children.push(child);
      }
    }
  }

  setFigures(first, end) {
    const { topDown, bottomUp, hasGpu } = this.report;
    for (const { node, calls, time, self, gpu } of this.tracks) {
      Object.assign(node, { calls: sumOf(calls, first, end), time: sumOf(time, first, end), self: sumOf(self, first, end) });
      const ownGpu = gpu ? sumOf(gpu, first, end) : 0;
      for (let above = node; hasGpu && above; above = above.parent) {
        above.gpu += ownGpu;
      }
      this.addToCallers(node, ownGpu);
    }
    for (const node of [...topDown.nodes, ...bottomUp.nodes].filter((each) => isKnown(each.time))) {
      node.share = (100 * node.time) / topDown.root.time;
      if (hasGpu) {
        node.gpuShare = (100 * node.gpu) / topDown.root.gpu;
      }
    }
  }

  // A node's own time belongs to its label's row, and to the rows of its callers beneath that.
  addToCallers(node, ownGpu) {
    const path = node.parent ? pathOf(node).reverse() : [node];
    let row = this.report.bottomUp.root;
    for (const step of path) {
      row = this.childrenOf.get(row).find((child) => child.kind === step.kind && (step.kind === "root" || child.label === step.label));
      if (!row) {
        return;
      }
      row.time += node.self;
      row.calls = node.parent ? row.calls + node.calls : null;
      if (this.report.hasGpu) {
        row.gpu += ownGpu;
      }
    }
  }
}

// The tracks of the page's data, with their nodes and their self times.
function tracksOf(report) {
  const tracks = report.overTime.tracks.map((track) => ({ ...track, node: report.topDown.nodes[track.node], self: [...track.time] }));
  const byNode = new Map(tracks.map((track) => [track.node, track]));
  for (const track of tracks.filter(({ node }) => !isOtherThreads(node, report))) {
    const parent = byNode.get(track.node.parent);
    if (parent) {
      parent.self = parent.self.map((time, bin) => Math.max(time - track.time[bin], 0));
    }
  }
  return tracks;
}
