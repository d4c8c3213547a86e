// A line chart from zero, with a cursor that the pointer and the arrow keys move.
//
// {name, from, to: the range of x; top: the largest y; binary: y is in bytes; showY(y);
//  ticks(count): [[x, text]]; points: [[x, y or null]] by rising x; describe(index): a point in words;
//  draw(x, y): what is plotted, given the functions that place values}
"use strict";

// The smallest of 1, 2 or 5 times a power of ten that is at least `least`.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}

// A path through points in pixels, broken where y is not known.
function polyline(points) {
  return points.map(([x, y], index) => {
    const command = isKnown(points[index - 1]?.[1]) ? "L" : "M";
    return isKnown(y) ? `${command}${x.toFixed(1)} ${y.toFixed(1)}` : "";
  }).join("");
}

class Chart {
  static HEIGHT = 170;
  static MARGIN = { left: 62, right: 14, top: 18, bottom: 22 };

  constructor(options) {
    Object.assign(this, options);
    this.index = null;
    this.readout = el("p", { class: "hint readout", "aria-live": "polite" });
    this.picture = svg("svg", {
      tabindex: 0,
      role: "application",
      "aria-label": `${this.name}. The arrow keys read its values.`,
      pointermove: (event) => this.point(event.clientX - this.picture.getBoundingClientRect().left),
      keydown: onKeys({
        ArrowLeft: () => this.move(-1),
        ArrowRight: () => this.move(1),
        PageUp: () => this.move(-20),
        PageDown: () => this.move(20),
        Home: () => this.show(0),
        End: () => this.show(this.points.length - 1),
      }),
    });
    this.element = el("div", { class: this.points.length > 150 ? "chart dense" : "chart" }, this.picture, this.readout);
    new ResizeObserver(([{ contentRect }]) => this.resize(contentRect.width)).observe(this.element);
  }

  resize(width) {
    if (width === 0 || width === this.width) {
      return;
    }
    const { left, right, top, bottom } = Chart.MARGIN;
    const least = (this.top || 4) / 4;
    const step = this.binary ? 2 ** Math.max(0, Math.ceil(Math.log2(least))) : roundStep(least);
    const steps = Math.max(1, Math.ceil(this.top / step));
    const floor = Chart.HEIGHT - bottom;
    this.width = width;
    this.x = (value) => left + (this.to > this.from ? (value - this.from) / (this.to - this.from) : 0.5) * (width - left - right);
    this.y = (value) => (isKnown(value) ? floor - (value / (steps * step)) * (floor - top) : null);
    this.cursor = svg("g");
    const levels = Array.from({ length: steps + 1 }, (_, index) => index * step);
    const anchor = (x) => {
      if (x > width - 40) {
        return "end";
      }
      return x <= left ? "start" : "middle";
    };
    fill(this.picture,
      levels.map((level) => [
        svg("path", { class: "rule", d: `M${left} ${Math.round(this.y(level)) + 0.5}H${width - right}` }),
        svg("text", { x: left - 8, y: this.y(level) + 4, "text-anchor": "end" }, this.showY(level)),
      ]),
      this.ticks(Math.max(1, Math.floor((width - left - right) / 125))).map(([value, text]) =>
        svg("text", { x: this.x(value), y: Chart.HEIGHT - 5, "text-anchor": anchor(this.x(value)) }, text)),
      this.draw(this.x, this.y),
      this.cursor);
    if (this.index !== null) {
      this.show(this.index);
    }
  }

  point(pixel) {
    const distance = (index) => Math.abs(this.x(this.points[index][0]) - pixel);
    this.show(this.points.reduce((best, _, index) => (distance(index) < distance(best) ? index : best), 0));
  }

  move(points) {
    this.show(this.index === null ? this.points.length - 1 : this.index + points);
  }

  show(index) {
    this.index = clamp(index, 0, this.points.length - 1);
    fill(this.readout, this.describe(this.index));
    if (this.cursor) {
      const [x, y] = [this.x(this.points[this.index][0]), this.y(this.points[this.index][1])];
      fill(this.cursor,
        svg("path", { class: "cursor", d: `M${x} ${Chart.MARGIN.top}V${this.y(0)}` }),
        y !== null && svg("circle", { class: "spot", cx: x, cy: y, r: 3.5 }));
    }
  }
}
