// Words for the series, groups and runs of `kpreport history --format json`.
"use strict";

const METRIC_NAMES = { wall: "wall time", time: "time", gpu: "GPU time", peak_bytes: "peak memory" };

const seriesMetric = (series) => METRIC_NAMES[series.metric] ?? series.metric;
const UNIT_FORMATS = { bytes: format.size, count: format.count, s: format.seconds };
const seriesFormat = (series) => UNIT_FORMATS[series.unit];
const groupName = (group, key) => format.label(group.name ?? `no ${key}`);
const shortCommit = (commit) => (/^[0-9a-f]{13,}$/.test(commit) ? commit.slice(0, 10) : commit);

// The node's own label comes first, since a long name is cut at its end.
function seriesName({ path }) {
  const [own, ...above] = path.map(format.label).reverse();
  return above.length > 0 ? `${own} in ${above.reverse().map(inPath).join(" / ")}` : (own ?? "Whole run");
}

function trendInWords(series) {
  return isKnown(series.trend_pct) &&
    (series.trend_pct === 0 ? "no change" : [changeText(series.trend_pct), ` from ${seriesFormat(series)(series.first)}`]);
}

const newestFirst = (a, b) => (Date.parse(b.started) || 0) - (Date.parse(a.started) || 0) || b.at - a.at;

function seriesMatches(series, query) {
  return `${seriesName(series)} ${seriesMetric(series)}`.toLowerCase().includes(query);
}

function runInWords(run) {
  return [`run ${run.id}`, run.commit && `commit ${shortCommit(run.commit)}`, run.started && format.date(run.started)]
    .filter(Boolean).join(" · ");
}

// Every change point and drift of every group, newest first.
function listChanges(history) {
  const changes = history.groups.flatMap((group) =>
    group.series.flatMap((series, index) => {
      const row = (change, type, at) => ({
        ...change,
        type, group, series, index, at,
        name: seriesName(series),
        metric: seriesMetric(series),
        groupName: groupName(group, history.group_by),
        runId: group.runs[at].id,
        commit: group.runs[at].commit,
        started: group.runs[at].started,
      });
      return [
        ...series.change_points.map((change) => row(change, "step", change.run)),
        ...series.drifts.map((drift) => row(drift, `drift, ${format.many(drift.to - drift.from + 1, "run")}`, drift.from)),
      ];
    }));
  return changes.sort(newestFirst);
}
