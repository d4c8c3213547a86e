// A table that sorts, folds and is searched. Only the rows in view are in the document, so its
// size does not matter.
//
// A row is any object; one with `children` makes the table a tree, and those need a `parent`.
// A column is {title, value(row), show(value, row), width, text, grow, help}: it sorts by `value`.
"use strict";

const ROW_HEIGHT = 28;
const ROWS_DRAWN = 40;

const compareTexts = new Intl.Collator("en", { numeric: true }).compare;

function column(title, key, show, width = 78, more = {}) {
  return { title, value: (row) => row[key], show, width, ...more };
}

function textColumn(title, key, width, more = {}) {
  return column(title, key, (text) => el("span", { title: text }, text ?? "-"), width, { text: true, ...more });
}

function shareBar(percent) {
  return el("span", { class: "share" },
    el("span", { class: "track" }, el("span", { style: `width:${clamp(percent ?? 0, 0, 100)}%` })),
    el("span", null, format.percent(percent)));
}

class Grid {
  static count = 0;

  // `sortBy` is the title of the column that orders the rows at first; without it they stay as given.
  constructor({ name, columns, rows, sortBy, onSelect, onActivate }) {
    Object.assign(this, { rows, onSelect, onActivate });
    this.columns = columns.filter(Boolean);
    this.id = `grid${Grid.count++}`;
    this.isTree = rows.some((row) => row.children);
    this.open = new Set();
    this.kept = null;
    this.selected = null;
    this.headers = this.columns.map((each) =>
      el("div", { role: "columnheader", class: !each.text && "number" },
        el("button", { type: "button", title: each.help, click: () => this.sort(each) }, each.title)));
    this.body = el("div", { class: "grid-body", role: "rowgroup" });
    this.element = this.frame(name);
    this.sort(this.columns.find((each) => each.title === sortBy));
  }

  frame(name) {
    const widths = this.columns.map(({ width, title }) => Math.max(width, title.length * 7 + 40));
    const tracks = this.columns.map(({ grow }, index) => `minmax(${widths[index]}px,${grow ?? 0.1}fr)`);
    const width = widths.reduce((sum, each) => sum + each, 0);
    const toggle = () => this.selected && this.setOpen(this.selected, !this.open.has(this.selected));
    return el("div", {
      class: "grid",
      role: this.isTree ? "treegrid" : "grid",
      tabindex: 0,
      "aria-label": name,
      style: `--columns:${tracks.join(" ")};--width:${width}px`,
      scroll: () => this.firstInView() !== this.first && this.draw(),
      keydown: onKeys({
        ArrowDown: () => this.move(1),
        ArrowUp: () => this.move(-1),
        PageDown: () => this.move(16),
        PageUp: () => this.move(-16),
        Home: () => this.move(-Infinity),
        End: () => this.move(Infinity),
        Enter: () => (this.onActivate && this.selected ? this.onActivate(this.selected) : toggle()),
        ...(this.isTree && { ArrowRight: () => this.enter(), ArrowLeft: () => this.leave(), " ": toggle }),
      }),
    }, el("div", { class: "grid-head", role: "row" }, this.headers), this.body);
  }

  sort(by) {
    this.rising = by === this.by ? !this.rising : Boolean(by?.text || by?.rising);
    this.by = by;
    this.headers.forEach((header, index) => {
      header.removeAttribute("aria-sort");
      if (this.columns[index] === by) {
        header.setAttribute("aria-sort", this.rising ? "ascending" : "descending");
      }
    });
    this.update();
  }

  // Rows without a value come last, whichever way the table is sorted.
  ordered(rows) {
    if (!this.by) {
      return rows;
    }
    const compare = this.by.text ? compareTexts : (a, b) => a - b;
    return rows.slice().sort((left, right) => {
      const [a, b] = [this.by.value(left), this.by.value(right)];
      return isGiven(b) - isGiven(a) || (isGiven(a) ? compare(a, b) * (this.rising ? 1 : -1) : 0);
    });
  }

  update() {
    this.lines = [];
    const list = (rows, depth) => {
      for (const row of this.ordered(this.kept ? rows.filter((each) => this.kept.has(each)) : rows)) {
        this.lines.push({ row, depth });
        if (this.open.has(row)) {
          list(row.children, depth + 1);
        }
      }
    };
    list(this.rows, 0);
    this.body.style.height = `${Math.max(this.lines.length, 1) * ROW_HEIGHT}px`;
    this.element.setAttribute("aria-rowcount", this.lines.length + 1);
    this.draw();
  }

  firstInView() {
    return Math.max(0, Math.floor(this.element.scrollTop / ROW_HEIGHT / 10) * 10 - 5);
  }

  draw() {
    this.first = this.firstInView();
    this.element.removeAttribute("aria-activedescendant");
    const lines = this.lines.slice(this.first, this.first + ROWS_DRAWN);
    fill(this.body,
      lines.map((line, index) => this.drawRow(line, this.first + index)),
      this.lines.length === 0 && el("p", { class: "grid-empty" }, this.kept ? "Nothing matches." : "None."));
  }

  drawRow({ row, depth }, index) {
    const id = `${this.id}-${index}`;
    const cells = this.columns.map((each, at) => {
      const content = each.show(each.value(row), row);
      return at === 0 && this.isTree
        ? el("div", { role: "gridcell", class: "branch", style: `--depth:${depth}` }, el("span", { class: "twist" }), content)
        : el("div", { role: "gridcell", class: !each.text && "number" }, content);
    });
    if (row === this.selected) {
      this.element.setAttribute("aria-activedescendant", id);
    }
    return el("div", {
      id,
      class: "grid-row",
      role: "row",
      style: `top:${index * ROW_HEIGHT}px`,
      "aria-rowindex": index + 2,
      "aria-level": this.isTree && depth + 1,
      "aria-selected": String(row === this.selected),
      "aria-expanded": row.children?.length > 0 && String(this.open.has(row)),
      click: (event) => {
        if (event.target.classList.contains("twist") || event.detail === 2) {
          this.setOpen(row, !this.open.has(row));
        }
        this.select(row);
        this.onActivate?.(row);
      },
    }, cells);
  }

  setOpen(row, open) {
    if (row.children?.length) {
      this.open[open ? "add" : "delete"](row);
      this.update();
    }
  }

  // Opens just the rows for which `wanted` holds.
  openWhere(wanted) {
    this.open = new Set();
    const visit = (row) => {
      if (row.children?.length && wanted(row)) {
        this.open.add(row);
        row.children.forEach(visit);
      }
    };
    this.rows.forEach(visit);
    this.update();
  }

  // Keeps the rows that match, with those above and beneath them. null brings back the table as it was.
  filter(matches) {
    this.openBefore ??= this.open;
    this.open = matches ? new Set() : this.openBefore;
    this.openBefore = matches ? this.openBefore : null;
    this.kept = matches ? new Set() : null;
    const visit = (row, beneathMatch) => {
      const match = matches(row);
      const above = (row.children ?? []).filter((child) => visit(child, beneathMatch || match)).length > 0;
      if (above) {
        this.open.add(row);
      }
      if (match || above || beneathMatch) {
        this.kept.add(row);
      }
      return match || above;
    };
    if (matches) {
      for (const row of this.rows) {
        visit(row, false);
      }
    }
    this.element.scrollTop = 0;
    this.update();
  }

  lineOf(row) {
    return this.lines.findIndex((line) => line.row === row);
  }

  select(row) {
    const line = this.lineOf(row);
    this.selected = row;
    if (line >= 0) {
      const top = line * ROW_HEIGHT;
      const room = this.element.clientHeight - 2 * ROW_HEIGHT;
      this.element.scrollTop = clamp(this.element.scrollTop, top - room, top);
    }
    this.draw();
    this.onSelect?.(row);
  }

  reveal(row) {
    for (let above = row.parent; above; above = above.parent) {
      this.open.add(above);
    }
    this.update();
    this.select(row);
  }

  move(lines) {
    if (this.lines.length) {
      this.select(this.lines[clamp(this.lineOf(this.selected) + lines, 0, this.lines.length - 1)].row);
    }
  }

  enter() {
    if (!this.selected || this.open.has(this.selected)) {
      this.move(1);
    } else {
      this.setOpen(this.selected, true);
    }
  }

  leave() {
    if (this.open.has(this.selected)) {
      this.setOpen(this.selected, false);
    } else if (this.lineOf(this.selected?.parent) >= 0) {
      this.select(this.selected.parent);
    }
  }
}
