// The roofline: for the host and for the GPU, each kernel's arithmetic rate against its operations
// per byte, beneath what the hardware allows. Both axes are logarithmic.
"use strict";

const ROOFLINE = { width: 620, height: 330, left: 62, right: 18, top: 14, bottom: 44, named: 8 };

const formatRate = (rate) => (rate > 0 ? Number(rate.toPrecision(3)).toLocaleString("en-US", { maximumFractionDigits: 9 }) : "-");
const intensityOf = (kernel) => kernel.flops_per_call / kernel.bytes_per_call;

// The whole powers of ten around the values, and a function that places a value between two pixels.
function logAxis(values, first, last) {
  const low = Math.floor(Math.log10(Math.min(...values)) - 0.1);
  const high = Math.ceil(Math.log10(Math.max(...values)) + 0.1);
  const ticks = Array.from({ length: high - low + 1 }, (_, index) => Number(`1e${low + index}`));
  return { ticks, place: (value) => first + ((Math.log10(value) - low) / (high - low)) * (last - first) };
}

function roofOf(ceiling, peak, title, x, y) {
  const ridge = peak / ceiling.gb_per_s;
  const start = Math.max(x.ticks[0], y.ticks[0] / ceiling.gb_per_s);
  const corners = [[start, start * ceiling.gb_per_s], [ridge, peak], [x.ticks.at(-1), peak]];
  return [
    svg("path", { class: "fit", d: polyline(corners.map(([across, up]) => [x.place(across), y.place(up)])) }),
    svg("text", { x: x.place(x.ticks.at(-1)), y: y.place(peak) + (title === "double" ? 13 : -5), "text-anchor": "end" },
      `${formatRate(peak)} GFLOP/s, ${title}`),
  ];
}

function kernelDot(kernel, isNamed, x, y) {
  const [across, up] = [x.place(intensityOf(kernel)), y.place(kernel.gflop_per_s)];
  const share = isKnown(kernel.share_of_ceiling) && `${format.percent(100 * kernel.share_of_ceiling)} of the ${kernel.bound_by} ceiling`;
  const rates = `${formatRate(kernel.gb_per_s)} GB/s, ${formatRate(kernel.gflop_per_s)} GFLOP/s`;
  const isOnTheRight = across > ROOFLINE.width * 0.7;
  return [
    svg("circle", {
      class: "kernel", cx: across, cy: up, r: 5,
      pointermove: (event) => tooltip.show(event, kernel.label, rates, share),
      pointerleave: tooltip.hide,
    }),
    isNamed && svg("text", { x: across + (isOnTheRight ? -9 : 9), y: up + 13, "text-anchor": isOnTheRight ? "end" : "start" },
      kernel.label.length > 24 ? `${kernel.label.slice(0, 23)}…` : kernel.label),
  ];
}

function rooflinePlot(title, kernels, ceiling) {
  const { width, height, left, right, top, bottom } = ROOFLINE;
  const roofs = [[ceiling?.gflop_per_s, "double"], [ceiling?.single_gflop_per_s, "single"]].filter(([peak]) => peak > 0);
  const x = logAxis([...kernels.map(intensityOf), ...roofs.map(([peak]) => (3 * peak) / ceiling.gb_per_s)], left, width - right);
  const y = logAxis([...kernels.map((kernel) => kernel.gflop_per_s), ...roofs.map(([peak]) => peak)], height - bottom, top);
  return el("figure", { class: "chart roofline" },
    el("figcaption", null, title, ceiling && ` (${ceiling.name}, ${formatRate(ceiling.gb_per_s)} GB/s for one rank)`),
    svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `Roofline: ${title}. The table below has its figures.` },
      x.ticks.map((tick) => [
        svg("path", { class: "rule", d: `M${x.place(tick)} ${top}V${height - bottom}` }),
        svg("text", { x: x.place(tick), y: height - bottom + 16, "text-anchor": "middle" }, formatRate(tick))]),
      y.ticks.map((tick) => [
        svg("path", { class: "rule", d: `M${left} ${y.place(tick)}H${width - right}` }),
        svg("text", { x: left - 6, y: y.place(tick) + 4, "text-anchor": "end" }, formatRate(tick))]),
      svg("text", { x: (left + width - right) / 2, y: height - 6, "text-anchor": "middle" }, "Operations per byte"),
      svg("text", { transform: `translate(10 ${height / 2}) rotate(-90)`, "text-anchor": "middle" }, "GFLOP/s"),
      roofs.map(([peak, precision]) => roofOf(ceiling, peak, precision, x, y)),
      kernels.map((kernel, index) => kernelDot(kernel, index < ROOFLINE.named, x, y))));
}

function addRoofline({ roofline }) {
  const { kernels, ceilings } = roofline;
  if (kernels.length === 0) {
    return;
  }
  const plotted = kernels.filter((kernel) => kernel.gflop_per_s > 0 && kernel.bytes_per_call > 0);
  const plots = [["host", "On the host"], ["gpu", "On the GPU"]].map(([place, title]) => {
    const here = plotted.filter((kernel) => kernel.on === place);
    return here.length > 0 && rooflinePlot(title, here, ceilings[place]);
  });
  const table = new Grid({
    name: "Rates", rows: kernels, sortBy: "Time",
    columns: [
      textColumn("Name", "label", 180, { grow: 2 }),
      textColumn("On", "on", 56),
      column("Time", "time_s", format.seconds),
      kernels.some((kernel) => kernel.time_error_s > 0) && column("Error", "time_error_s", (error) => error > 0 && `±${format.seconds(error)}`, 80,
        { help: "The time is an estimate, which is within this 19 times out of 20. So its rates are estimates too." }),
      column("GB/s", "gb_per_s", formatRate),
      column("GFLOP/s", "gflop_per_s", formatRate),
      column("Of ceiling", "share_of_ceiling", (share) => shareBar(isKnown(share) ? 100 * share : null), 120, { grow: 0.6 }),
      textColumn("Bound by", "bound_by", 80),
      textColumn("Work from", "work_from", 90),
    ].filter(Boolean),
  });
  addSection("roofline", "Roofline", null, el("div", { class: "rooflines" }, plots), table.element,
    hint("Rates are those of one rank.",
      plotted.length < kernels.length && " Kernels without both bytes and arithmetic are only in the table.",
      kernels.some((kernel) => kernel.work_from === "ncu") && " Rates from ncu are estimates from a few launches.",
      kernels.some((kernel) => !ceilings[kernel.on]) && " For the ceilings, give kpreport html the output of kpreport ceilings with --ceilings."));
}
