// What a reader sees first, the findings, and the facts of the run.
"use strict";

const TIMING_WORDS = {
  device: "GPU kernels timed on the device",
  sampled: "GPU times estimated from a sample of fences",
  fenced: "kernels timed with fences",
  "launch-only": "kernels timed at launch only",
};

function ranksInWords({ ranks, ranksPresent }) {
  if (ranks === 0) {
    return "number of ranks unknown";
  }
  return ranksPresent === ranks ? format.many(ranks, "rank") : `${format.count(ranksPresent)} of ${format.many(ranks, "rank")}`;
}

function notice(title, text, items = []) {
  return el("div", { class: "notice" }, el("b", null, title), " ", text,
    items.length > 0 && el("ul", null, items.map((item) => el("li", null, item))));
}

function whyIncomplete(run) {
  const unlisted = run.stopCount - run.stops.length;
  return [
    ...run.stops,
    unlisted > 0 && `${format.many(unlisted, "more place")}, which kpreport info lists`,
    ...run.warnings.filter(([code]) => code === "missing-ranks").map(([, text]) => text),
    run.damaged && "part of a file was lost",
  ].filter(Boolean);
}

function unlikeBase(run, base) {
  return [
    !base.complete && "it is incomplete",
    base.program && run.program && base.program !== run.program && `its program is ${base.program}`,
    base.ranks > 0 && run.ranks > 0 && base.ranksPresent !== run.ranksPresent &&
      `it has ${format.many(base.ranksPresent, "rank")}, not ${format.count(run.ranksPresent)}`,
    base.timing && run.timing && base.timing !== run.timing && `its timing is ${base.timing}, not ${run.timing}`,
    base.filter !== run.filter && "it was recorded with another filter",
  ].filter(Boolean);
}

function notices({ run, base }) {
  const narrowed = [run.filter && `KPMPI_FILTER=${run.filter}`, ...Object.entries(run.selection).map(([name, value]) => value !== null && `--${name} ${value}`)].filter(Boolean);
  const warnings = el("a", { href: "#run", class: "link" }, format.many(run.warningCount, "warning"));
  const cautions = [run.timingCaveat, run.mpiCaveat, run.warningCount > 0 && ["The profile holds ", warnings, "."]].filter(Boolean);
  const unlike = base ? unlikeBase(run, base) : [];
  return [
    !run.complete && notice("Incomplete run.", "The figures cover only what was saved.", whyIncomplete(run)),
    unlike.length > 0 && notice("The base differs from this run:", null, unlike),
    narrowed.length > 0 && notice("This page shows only part of the run:", el("code", null, narrowed.join(" "))),
    cautions.length > 0 && el("p", { class: "notice" }, cautions.map((caution) => [caution, " "])),
  ];
}

function tiles(report) {
  const { totals, topDown: { root }, memory, severalRanks } = report;
  const fullest = memory[0];
  return el("dl", { class: "tiles" },
    tile("Wall time", format.duration(root.time),
      severalRanks && isKnown(root.max) && `slowest ${onRank(format.duration(root.max), root.maxRank)}`,
      report.base && [changeText(root.change), " against the base"]),
    report.hasGpu && tile("GPU time", format.duration(root.gpu),
      isKnown(totals.busyShare) && `GPU busy ${format.percent(totals.busyShare)} of wall`),
    tile(report.hasGpu ? "In kernels, on the host" : "In kernels", format.percent(totals.kernelShare),
      `${format.duration(totals.kernel)}, copies included`),
    isKnown(totals.mpi) && tile("In MPI", format.percent(totals.mpiShare), totals.mpi > 0 && format.duration(totals.mpi)),
    fullest && tile(`Peak of Views, ${fullest.space}`, format.size(fullest.peak), severalRanks && onRank("highest", fullest.peakRank)),
    isKnown(totals.rss) && tile("Peak resident memory", format.size(totals.rss), severalRanks && onRank("highest", totals.rssRank)));
}

function wallSplit(report) {
  const { totals } = report;
  const parts = [
    ["kernels and copies", "for", totals.kernelShare],
    ["MPI", "mpi", totals.mpiShare],
    ["fences", "fence", totals.fenceShare],
    ["the rest", "region", totals.otherShare],
  ].filter(([, , share]) => share >= 0.05);
  return parts.length > 0 && [
    el("div", { class: "split", "aria-hidden": "true" },
      parts.map(([, kind, share]) => el("span", { class: `kind-${kind}`, style: `flex:${share}` }))),
    el("div", { class: "legend split-legend" }, report.hasGpu ? "Wall time, on the host:" : "Wall time:", parts.map(([name, kind, share]) =>
      el("span", null, swatch(`kind-${kind}`), `${name} `, el("b", null, format.percent(share))))),
  ];
}

function addHeadline(report) {
  const { run, base } = report;
  const ended = Date.parse(run.started) + (report.topDown.root.max ?? 0) / 1e6;
  byId("incomplete").hidden = run.complete;
  byId("main").append(el("section", { id: "headline" },
    el("div", null,
      el("h1", null, run.program || "Profile"),
      el("p", { class: "muted" }, [
        ranksInWords(run),
        `run ${run.id}`,
        run.started && `recorded ${format.age(ended)} (started ${format.date(run.started)})`,
        base && `against ${base.id}`,
        TIMING_WORDS[run.timing],
      ].filter(Boolean).join(" · "))),
    notices(report),
    tiles(report),
    wallSplit(report)));
}

function addFindings(report, showNode) {
  const link = (node) => button(pathText(node), () => showNode(node), { class: "link" });
  const item = (finding) => {
    const node = finding.node > 0 && report.topDown.nodes[finding.node];
    return el("li", { class: "finding" },
      el("div", null,
        finding.cost > 0
          ? [el("p", { class: "cost" }, format.duration(finding.cost)), hint(`${format.percent(finding.share)} of wall${finding.maySaveMore ? ", or more" : ""}`)]
          : hint("saves no time")),
      el("div", null,
        el("p", null, el("b", null, finding.evidence)),
        el("p", null, finding.remedy),
        el("div", { class: "bar" },
          el("code", { class: "tag" }, finding.code),
          node && link(node),
          finding.site && shortSite(finding.site))));
  };
  const { findings, caveats, gpuKernel, unexplained } = report;
  const costliest = gpuKernel && report.topDown.nodes[gpuKernel.node];
  addSection("findings", "Findings", hint(findings.length ? "By the time that a fix could save" : !unexplained && "None."),
    findings.length > 0 && el("ol", { class: "findings" }, findings.map(item)),
    unexplained && el("p", null, unexplained),
    caveats.length > 0 && hint(caveats.join(" ")),
    costliest && el("div", null,
      el("p", null, "The costliest GPU kernel is ", link(costliest), ". To look inside it with Nsight Compute:"),
      el("code", { class: "command" }, gpuKernel.command)));
}

function addRunFacts({ run, base }) {
  addSection("run", "Run", null,
    facts([
      ["Command", run.command && el("code", null, run.command)],
      ["Run", run.id],
      ["Started", run.started && format.date(run.started)],
      ["Ranks", ranksInWords(run)],
      ["Timing", run.timing],
      ["MPI library", run.mpiLibrary],
      ["Recorded by", run.version && `kpmpi ${run.version}`],
      ["Base", base && `${base.id}, ${ranksInWords(base)}, ${format.date(base.started)}`],
    ]),
    run.metadata.length > 0 && el("details", { open: run.metadata.length <= 8 },
      el("summary", null, `Metadata (${run.metadata.length})`), facts(run.metadata)),
    run.warningCount > 0 && [el("h3", null, "Warnings"), facts(run.warnings.map(([code, text]) => [el("code", null, code), text]))],
    run.warningCount > run.warnings.length && hint("kpreport info lists the rest."));
}
