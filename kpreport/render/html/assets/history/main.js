// The history dashboard: a headline, the changes found, the charts, and the runs behind them.
"use strict";

function wallTile(group, key) {
  const wall = group.series.find((series) => series.metric === "wall");
  return wall && tile(key === null ? "Wall time now" : `Wall time, ${groupName(group, key)}`,
    format.seconds(wall.latest), trendInWords(wall));
}

function addHeadline(history, runs, changes, title) {
  const dates = runs.map((run) => run.started).filter(Boolean).sort();
  const counted = (name, list) => tile(name, format.count(list.length),
    list.length > 0 && `${list.filter((change) => change.status === "regressed").length} for the worse`);
  byId("main").append(el("section", { id: "headline" },
    el("div", null,
      el("h1", null, title),
      el("p", { class: "muted" }, [
        format.many(runs.length, "run"),
        dates.length && `${format.date(dates[0])} to ${format.date(dates.at(-1))}`,
        history.group_by !== null && `${format.many(history.groups.length, "group")} by ${history.group_by}`,
      ].filter(Boolean).join(" · "))),
    history.skipped.length > 0 && el("p", { class: "notice" },
      `${format.many(history.skipped.length, "run")} left out: see `, el("a", { href: "#skipped", class: "link" }, "why"), "."),
    el("dl", { class: "tiles" },
      history.groups.slice(0, Trends.GROUPS_AT_FIRST).map((group) => wallTile(group, history.group_by)),
      counted("Change points", changes.filter((change) => change.type === "step")),
      counted("Drifts", changes.filter((change) => change.type !== "step")))));
}

function addChanges(history, changes, trends) {
  const level = (value, change) => seriesFormat(change.series)(value);
  const grid = new Grid({
    name: "Changes",
    rows: changes,
    columns: [
      textColumn("What", "name", 200, { grow: 2 }),
      textColumn("Figure", "metric", 112),
      history.group_by !== null && textColumn("Group", "groupName", 90, { grow: 0.5 }),
      column("Change", "change_pct", changeText),
      column("Before", "before", level),
      column("After", "after", level),
      textColumn("How", "type", 134),
      textColumn("From run", "runId", 110, { grow: 0.7 }),
      column("Commit", "commit", (commit) => el("code", { title: commit }, shortCommit(commit ?? "-")), 100, { text: true }),
      column("Started", "started", format.date, 172, { text: true }),
    ],
    onActivate: (change) => trends.point(change.group, change.series, change.at),
  });
  addSection("changes", "Changes", changes.length > 0 && hint("Newest first. Choose one to see its chart."),
    changes.length ? grid.element : el("p", null, "No change point and no drift was found."));
  return grid;
}

function addTrends(history, trends) {
  const key = (style, text) => el("span", null, el("span", { class: `key ${style}` }), text);
  const budgets = history.groups[0].series.some((series) => isKnown(series.budget));
  addSection("trends", "Trends",
    [trends.range.element, el("div", { class: "legend end" },
      key("run", "run"), key("fit", "level"), key("event", "change point"), key("band", "drift"), budgets && key("limit", "budget"))],
    history.groups.length > 1 && el("div", { class: "bar" }, hint(`Side by side, by ${history.group_by}:`), trends.picker),
    trends.element);
}

function addRuns(history, runs) {
  addSection("runs", "Runs", null, new Grid({
    name: "Runs",
    rows: runs,
    columns: [
      textColumn("Run", "id", 130, { grow: 1 }),
      history.group_by !== null && textColumn("Group", "groupName", 90, { grow: 0.5 }),
      column("Started", "started", format.date, 172, { text: true }),
      textColumn("Commit", "commit", 110, { grow: 0.5 }),
      column("Ranks", "ranks", format.count, 70),
      column("Wall", "wall", format.seconds),
      textColumn("Timing", "timing", 90),
      textColumn("Source", "source", 160, { grow: 1.5 }),
    ],
  }).element);
  if (history.skipped.length) {
    const columns = [textColumn("Source", "source", 160, { grow: 1 }), textColumn("Reason", "reason", 400, { grow: 2 })];
    addSection("skipped", "Left out", null, new Grid({ name: "Runs left out", rows: history.skipped, columns }).element);
  }
}

function showHistory(history) {
  const runs = history.groups.flatMap((group) => {
    const wall = group.series.find((series) => series.metric === "wall");
    const name = groupName(group, history.group_by);
    return group.runs.map((run, at) => ({ ...run, at, groupName: name, wall: wall?.values[at] }));
  }).sort(newestFirst);
  const programs = [...new Set(runs.map((run) => run.program).filter(Boolean))];
  const title = programs.length === 1 ? programs[0] : "History";
  const changes = listChanges(history);
  const trends = new Trends(history);
  addHeadline(history, runs, changes, title);
  const changeGrid = addChanges(history, changes, trends);
  addTrends(history, trends);
  addRuns(history, runs);
  startPage(`${title} · kpmpi history`, (query) => {
    trends.update({ query });
    changeGrid.filter(query ? (change) => seriesMatches(change.series, query) : null);
    return `${trends.element.children.length} found`;
  });
}

showHistory(pageData());
