// The heat map: a column for each rank, and a row for each figure, coloured against the row's mean.
// Where ranks outnumber columns, a cell shows the rank furthest from the mean, so none is hidden.
//
// A row is {name, note, node, values, mean, negligible, show}, with a value for each of the report's ranks.
"use strict";

const NARROWEST_CELL = 6;

class Heat {
  constructor(ranks, rows, showNode) {
    Object.assign(this, { ranks, rows, showNode, from: 0, to: ranks.length, columns: 0, at: null });
    this.readout = el("p", { class: "hint heat-readout", "aria-live": "polite" });
    this.reset = button("All ranks", () => {
      this.zoom(0, ranks.length);
      this.element.focus();
    });
    this.element = el("div", {
      class: "heat",
      tabindex: 0,
      role: "application",
      "aria-label": "Heat map of ranks. The arrow keys read its values.",
      pointerleave: tooltip.hide,
      keydown: onKeys({
        ArrowUp: () => this.move(-1, 0),
        ArrowDown: () => this.move(1, 0),
        ArrowLeft: () => this.move(0, -1),
        ArrowRight: () => this.move(0, 1),
        Home: () => this.move(0, -Infinity),
        End: () => this.move(0, Infinity),
        Enter: () => this.at && this.enter(...this.at),
        Escape: () => this.zoom(0, ranks.length),
      }),
    });
    new ResizeObserver(() => this.element.clientWidth !== this.width && this.draw()).observe(this.element);
  }

  // The ranks of a column, as indexes from the first to past the last.
  span(column) {
    const first = this.from + column * this.perColumn;
    return [first, Math.min(first + this.perColumn, this.to)];
  }

  // The index of the rank that a cell shows.
  shownIn({ values, mean }, column) {
    const [first, end] = this.span(column);
    const distance = (index) => (values[index] === null ? -1 : Math.abs(values[index] - mean));
    let furthest = first;
    for (let index = first + 1; index < end; index++) {
      furthest = distance(index) > distance(furthest) ? index : furthest;
    }
    return furthest;
  }

  static deviation({ values, mean }, index) {
    if (values[index] === null || !isKnown(mean)) {
      return null;
    }
    return mean > 0 ? (values[index] / mean - 1) * 100 : 0;
  }

  draw() {
    this.width = this.element.clientWidth;
    const room = Math.max(this.width * 0.7 - 80, 8 * NARROWEST_CELL);
    const most = 2 ** Math.floor(Math.log2(room / NARROWEST_CELL));
    this.perColumn = Math.ceil((this.to - this.from) / most);
    this.columns = Math.ceil((this.to - this.from) / this.perColumn);
    this.at = null;
    const cellWidth = room / this.columns;
    const columns = Array.from({ length: this.columns }, (_, column) => column);
    const labelEvery = 2 ** Math.max(0, Math.ceil(Math.log2((12 + 7 * String(this.ranks[this.to - 1].rank).length) / cellWidth)));
    this.element.classList.toggle("binned", this.perColumn > 1);
    this.reset.hidden = this.to - this.from === this.ranks.length;
    this.strips = this.rows.map((row, index) => this.drawStrip(row, index, columns, cellWidth > 52));
    fill(this.element,
      el("span", { class: "muted" }, "Rank"),
      el("div", { class: "heat-cells heat-axis" }, columns.map((column) =>
        el("span", null, column % labelEvery === 0 && this.ranks[this.span(column)[0]].rank))),
      el("span", { class: "muted heat-mean" }, "Mean"),
      this.rows.map((row, index) => this.drawRow(row, index)));
    fill(this.readout, this.perColumn > 1
      ? `A cell covers ${this.perColumn} ranks and shows the one furthest from the mean. Click it, or press Enter, to zoom in.`
      : "Point at a cell, or use the arrow keys, for its rank and host.");
  }

  drawStrip(row, index, columns, withText) {
    const cells = columns.map((column) => {
      const shown = this.shownIn(row, column);
      const even = row.values[shown] !== null && Math.abs(row.values[shown] - row.mean) < row.negligible;
      return el("span", { class: changeColour(even ? 0 : Heat.deviation(row, shown)) }, withText && row.show(row.values[shown]));
    });
    const onCell = (action) => (event) => cells.includes(event.target) && action(event, cells.indexOf(event.target));
    return el("div", {
      class: "heat-cells",
      pointermove: onCell((event, column) => tooltip.show(event, ...this.describe(index, column))),
      click: onCell((_, column) => this.open(index, column)),
    }, cells);
  }

  drawRow(row, index) {
    const title = row.node && pathText(row.node);
    const parts = [
      el("div", { class: "heat-name" },
        row.node
          ? [swatch(kindColour(row.node)), button(row.name, () => this.showNode(row.node), { class: "link clip", title, tabindex: -1 })]
          : el("span", { class: "clip" }, row.name),
        row.note && el("span", { class: "hint" }, row.note)),
      this.strips[index],
      el("span", { class: "heat-mean" }, row.show(row.mean)),
    ];
    if (row.node && !this.rows[index - 1]?.node) {
      for (const part of parts) {
        part.classList.add("gap");
      }
    }
    return parts;
  }

  describe(index, column) {
    const row = this.rows[index];
    const shown = this.shownIn(row, column);
    const { rank, host } = this.ranks[shown];
    const [first, end] = this.span(column);
    return [
      [row.node ? pathText(row.node) : row.name, row.note && ` (${row.note})`].filter(Boolean).join(""),
      `Rank ${rank}${host ? ` on ${host}` : ""}: ${row.show(row.values[shown])}, ${format.change(Heat.deviation(row, shown))} against the mean`,
      end - first > 1 && `The furthest from it among ranks ${this.ranks[first].rank}-${this.ranks[end - 1].rank}`,
    ].filter(Boolean);
  }

  point(index, column) {
    this.element.querySelector(".here")?.classList.remove("here");
    this.at = [clamp(index, 0, this.rows.length - 1), clamp(column, 0, this.columns - 1)];
    this.strips[this.at[0]].children[this.at[1]].classList.add("here");
    fill(this.readout, this.describe(...this.at).join(" · "));
  }

  move(rows, columns) {
    this.point(...(this.at ? [this.at[0] + rows, this.at[1] + columns] : [0, 0]));
  }

  open(index, column) {
    const shown = this.shownIn(this.rows[index], column);
    if (this.perColumn > 1) {
      this.zoom(...this.span(column));
    }
    this.point(index, Math.floor((shown - this.from) / this.perColumn));
  }

  enter(index, column) {
    if (this.perColumn > 1) {
      this.open(index, column);
    } else if (this.rows[index].node) {
      this.showNode(this.rows[index].node);
    }
  }

  zoom(from, to) {
    Object.assign(this, { from, to });
    tooltip.hide();
    this.draw();
  }
}
