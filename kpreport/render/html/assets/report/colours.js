// What the colours mean: a node's kind, or how far a figure lies from another.
"use strict";

const KIND_KEYS = [
  ["region", ["region"]],
  ["function", ["function"]],
  ["library", ["library"]],
  ["off the CPU", ["off-cpu"]],
  ["kernel", ["for", "reduce", "scan", "single"]],
  ["copy", ["copy"]],
  ["fence", ["fence"]],
  ["MPI", ["mpi"]],
  ["other GPU work", ["device"]],
];

// The rows that come from samples, and have no count of calls.
const SAMPLED_KINDS = ["function", "library", "off-cpu", "unknown"];

// Percentages at which the colour deepens.
const CHANGE_STEPS = [5, 15, 30, 60];

const kindColour = (node) => `kind-${node.kind}`;

function changeColour(percent) {
  if (!isKnown(percent)) {
    return "unknown";
  }
  const step = CHANGE_STEPS.filter((limit) => Math.abs(percent) >= limit).length;
  return step === 0 ? "level" : `${percent > 0 ? "up" : "down"}${step}`;
}

function kindLegend(nodes) {
  const present = new Set(nodes.map((node) => node.kind));
  return KIND_KEYS.filter(([, kinds]) => kinds.some((kind) => present.has(kind)))
    .map(([name, kinds]) => el("span", null, swatch(`kind-${kinds[0]}`), name));
}

function changeLegend() {
  const steps = [...CHANGE_STEPS.map((step) => -step).reverse(), 0, ...CHANGE_STEPS];
  return el("span", { class: "scale" }, steps.map((step) =>
    el("span", { class: changeColour(step) }, step === 0 ? "even" : `${step > 0 ? "+" : ""}${step}%`)));
}
