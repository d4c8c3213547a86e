// The communication matrix: a row for each sender and a column for each receiver. Where ranks
// outnumber cells, a cell sums a block of them, and opens when it is chosen.
"use strict";

const PAIR_FIGURES = [
  { key: "bytes", title: "Bytes", show: format.size },
  { key: "messages", title: "Messages", show: format.count },
  { key: "time", title: "Time receiving", show: format.duration },
];

class Matrix {
  static MOST_CELLS = 64;
  static SIDE = 416;
  static MARGIN = 56;

  constructor(pairs, ranks) {
    Object.assign(this, { pairs, ranks, figure: PAIR_FIGURES[0] });
    const whole = Matrix.SIDE + Matrix.MARGIN;
    this.readout = el("p", { class: "hint matrix-readout", "aria-live": "polite" });
    this.legend = el("div", { class: "legend" });
    this.reset = button("All ranks", () => {
      this.zoom(0, 0, ranks);
      this.element.focus();
    });
    this.element = svg("svg", {
      class: "matrix",
      viewBox: `${-Matrix.MARGIN} -36 ${whole + 2} ${Matrix.SIDE + 38}`,
      tabindex: 0,
      role: "application",
      "aria-label": "Matrix of messages between ranks. The arrow keys read its values.",
      pointermove: (event) => this.pointAt(event),
      click: (event) => this.pointAt(event) && this.open(),
      keydown: onKeys({
        ArrowUp: () => this.move(-1, 0),
        ArrowDown: () => this.move(1, 0),
        ArrowLeft: () => this.move(0, -1),
        ArrowRight: () => this.move(0, 1),
        Enter: () => this.open(),
        Escape: () => this.zoom(0, 0, ranks),
      }),
    });
    this.zoom(0, 0, ranks);
  }

  // Shows `count` senders and as many receivers, from those two ranks on.
  zoom(firstSender, firstReceiver, count) {
    const perCell = Math.ceil(count / Matrix.MOST_CELLS);
    const cellCount = Math.ceil(count / perCell);
    Object.assign(this, { firstSender, firstReceiver, count, perCell, cellCount, size: Matrix.SIDE / cellCount, at: null });
    this.cells = new Map();
    for (const pair of this.pairs) {
      const [down, across] = [pair.from - firstSender, pair.to - firstReceiver];
      if (Math.min(down, across) >= 0 && Math.max(down, across) < count) {
        this.add(Math.floor(down / perCell), Math.floor(across / perCell), pair);
      }
    }
    this.reset.hidden = count === this.ranks;
    this.element.classList.toggle("binned", perCell > 1);
    this.draw();
  }

  add(row, column, pair) {
    const place = row * this.cellCount + column;
    const cell = this.cells.get(place) ?? { row, column, bytes: 0, messages: 0, time: 0 };
    for (const { key } of PAIR_FIGURES) {
      cell[key] += pair[key];
    }
    this.cells.set(place, cell);
  }

  choose(figure) {
    this.figure = figure;
    this.draw();
  }

  square(row, column, attributes) {
    const gap = this.size > 12 ? 1 : 0;
    return svg("rect", { x: column * this.size, y: row * this.size, width: this.size - gap, height: this.size - gap, ...attributes });
  }

  drawAxes() {
    const every = 2 ** Math.max(0, Math.ceil(Math.log2((14 + 7 * String(this.ranks).length) / this.size)));
    const labelled = Array.from({ length: Math.ceil(this.cellCount / every) }, (_, index) => index * every);
    const label = (rank, attributes) => rank < this.ranks && svg("text", attributes, rank);
    const middle = (cell) => (cell + 0.5) * this.size;
    return [
      svg("text", { x: Matrix.SIDE / 2, y: -24, "text-anchor": "middle" }, "to rank"),
      svg("text", { transform: `translate(${12 - Matrix.MARGIN} ${Matrix.SIDE / 2}) rotate(-90)`, "text-anchor": "middle" }, "from rank"),
      labelled.map((cell) => [
        label(this.firstReceiver + cell * this.perCell, { x: middle(cell), y: -6, "text-anchor": "middle" }),
        label(this.firstSender + cell * this.perCell, { x: -6, y: middle(cell) + 4, "text-anchor": "end" }),
      ]),
    ];
  }

  draw() {
    const { key, show } = this.figure;
    const cells = [...this.cells.values()];
    const most = Math.max(0, ...cells.map((cell) => cell[key]));
    // Even the smallest cell stands out from one without messages.
    const shade = (cell) => (0.14 + (most > 0 ? (0.86 * cell[key]) / most : 0)).toFixed(3);
    this.cursor = svg("g");
    fill(this.element,
      svg("rect", { class: "ground", width: Matrix.SIDE, height: Matrix.SIDE }),
      this.drawAxes(),
      cells.map((cell) => this.square(cell.row, cell.column, { class: "cell", "fill-opacity": shade(cell) })),
      this.cursor);
    fill(this.legend, el("span", null, "0", el("span", { class: "matrix-ramp" }), show(most)));
    fill(this.readout, this.perCell > 1
      ? `A cell sums ${this.perCell} senders and ${this.perCell} receivers. Click it, or press Enter, to zoom in.`
      : "Point at a cell, or use the arrow keys, for its figures.");
  }

  // Returns whether the pointer is on the matrix.
  pointAt(event) {
    const box = this.element.querySelector(".ground").getBoundingClientRect();
    const place = [(event.clientY - box.top) / box.height, (event.clientX - box.left) / box.width];
    const isInside = place.every((share) => share >= 0 && share < 1);
    if (isInside) {
      this.point(...place.map((share) => Math.floor(share * this.cellCount)));
    }
    return isInside;
  }

  move(rows, columns) {
    this.point(...(this.at ? [this.at[0] + rows, this.at[1] + columns] : [0, 0]));
  }

  ranksOf(first, cell) {
    const start = first + cell * this.perCell;
    const last = Math.min(start + this.perCell, first + this.count, this.ranks) - 1;
    return last > start ? `ranks ${start}-${last}` : `rank ${start}`;
  }

  point(row, column) {
    const lastCell = (first) => Math.ceil(Math.min(this.count, this.ranks - first) / this.perCell) - 1;
    this.at = [clamp(row, 0, lastCell(this.firstSender)), clamp(column, 0, lastCell(this.firstReceiver))];
    const cell = this.cells.get(this.at[0] * this.cellCount + this.at[1]);
    fill(this.cursor, this.square(...this.at, { class: "here" }));
    fill(this.readout, `From ${this.ranksOf(this.firstSender, this.at[0])} to ${this.ranksOf(this.firstReceiver, this.at[1])}: `,
      cell ? `${format.many(cell.messages, "message")}, ${format.size(cell.bytes)}, ${format.duration(cell.time)} receiving` : "no messages listed");
  }

  // Opens the cell under the cursor, with its neighbours if it is small.
  open() {
    if (this.at && this.perCell > 1) {
      const count = Math.max(this.perCell, Matrix.MOST_CELLS / 2);
      const start = (first, cell) => clamp(first + cell * this.perCell - Math.floor((count - this.perCell) / 2), 0, this.ranks - count);
      this.zoom(start(this.firstSender, this.at[0]), start(this.firstReceiver, this.at[1]), count);
    }
  }
}

function pairTable(pairs) {
  const rank = (number) => number ?? "others";
  return new Grid({
    name: "Pairs of ranks",
    rows: pairs.toSorted((a, b) => a.from - b.from || a.to - b.to),
    sortBy: "Bytes",
    columns: [
      column("From", "from", rank, 60, { rising: true }),
      column("To", "to", rank, 60, { rising: true }),
      ...PAIR_FIGURES.map(({ key, title, show }) => column(title, key, show, 78, { grow: 1 })),
    ],
  }).element;
}

function sizeTable(sizes) {
  const messages = sizes.reduce((sum, size) => sum + size.messages, 0);
  const range = (bits) => (bits === 0 ? "empty" : `${format.size(2 ** (bits - 1))} to below ${format.size(2 ** bits)}`);
  return new Grid({
    name: "Sizes of messages",
    rows: sizes.map((size) => ({ ...size, share: (100 * size.messages) / messages })).sort((a, b) => a.bits - b.bits),
    columns: [
      column("Size", "bits", range, 190, { text: true }),
      column("Messages", "messages", format.count),
      column("Share", "share", shareBar, 100, { grow: 1 }),
      column("Bytes", "bytes", format.size),
    ],
  }).element;
}

function addMessages(report) {
  const pairs = rowsOf(report.peers);
  if (pairs.length === 0) {
    return;
  }
  const named = pairs.filter((pair) => pair.from !== null && pair.to !== null);
  const bytesOf = (list) => list.reduce((sum, pair) => sum + pair.bytes, 0);
  const matrix = new Matrix(named, report.run.ranks);
  addSection("messages", "Messages",
    [choice("Figure of the matrix", PAIR_FIGURES, (figure) => matrix.choose(figure)).element, matrix.reset,
      hint("Point-to-point messages, as they were received.")],
    el("div", { class: "messages" },
      el("div", { class: "stack" }, matrix.element, matrix.legend, matrix.readout,
        named.length < pairs.length && hint(`The matrix lacks ${format.size(bytesOf(pairs) - bytesOf(named))} of ${format.size(bytesOf(pairs))}, `,
          "which went between pairs that the profile had no room for.")),
      el("div", { class: "stack" }, pairTable(pairs), sizeTable(rowsOf(report.messageSizes)))));
}
