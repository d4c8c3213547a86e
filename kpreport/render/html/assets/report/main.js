// Puts the report's sections in order, and ties them together.
"use strict";

function showReport(report) {
  const trees = new Trees(report);
  const flame = new Flame(report, (node) => trees.follow(node));

  // A node without time, such as a mark, is only in the table.
  function showNode(node) {
    const inFlame = flame.show(node);
    if (!inFlame) {
      trees.choice.choose(trees.tables[0]);
      trees.follow(node);
    }
    (inFlame ? flame : trees.shown.grid).element.focus({ preventScroll: true });
    byId(inFlame ? "flame" : "tree").scrollIntoView();
  }

  addHeadline(report);
  addFindings(report, showNode);
  addOverTime(report, () => {
    flame.treeChoice.choose(flame.trees[0]);
    trees.details.element.hidden = true;
    for (const { grid } of trees.tables) {
      grid.update();
    }
  });
  flame.addSection();
  if (report.base) {
    addChanges(report, showNode);
  }
  trees.addSection();
  addEfficiency(report, showNode);
  addRanks(report, showNode);
  addMessages(report);
  addRoofline(report);
  addMemory(report);
  addRunFacts(report);

  startPage(`${report.run.program || report.run.id} · kpmpi`, (query) => {
    const found = markMatches(report.topDown, query);
    markMatches(report.bottomUp, query);
    markMatches(report.byCalls ?? { nodes: [] }, query);
    flame.update({ searching: query !== "" });
    trees.search(query);
    return format.many(found, "path");
  });
}

showReport(loadReport());
