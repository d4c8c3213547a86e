// The small parts that both pages are made of.
"use strict";

function button(text, click, attributes) {
  return el("button", { type: "button", class: "button", click, ...attributes }, text);
}

// Buttons of which one is pressed. `options` are objects with a `title`.
function choice(name, options, onChoose) {
  const buttons = options.map((option) => button(option.title, () => choose(option)));
  function press(chosen) {
    for (const [index, each] of buttons.entries()) {
      each.setAttribute("aria-pressed", options[index] === chosen);
    }
  }
  function choose(option) {
    press(option);
    onChoose(option);
  }
  press(options[0]);
  const element = el("span", { class: "choice", role: "group", "aria-label": name }, buttons);
  element.hidden = options.length < 2;
  return { element, choose };
}

function tile(name, figure, ...notes) {
  return el("div", { class: "card tile" },
    el("dt", null, name),
    el("dd", { class: "figure" }, figure),
    notes.filter(Boolean).map((note) => el("dd", { class: "hint" }, note)));
}

// A list of [name, value]. Those without a value are left out.
function facts(pairs) {
  return el("dl", { class: "facts" },
    pairs.filter(([, value]) => isGiven(value) && value !== "")
      .map(([name, value]) => [el("dt", null, name), el("dd", null, value)]));
}

const hint = (...text) => el("p", { class: "hint" }, text);
const swatch = (colour) => el("span", { class: `swatch ${colour}` });

// More is worse in every figure that the pages show.
function changeText(percent) {
  const tone = Math.abs(percent) >= 2 && (percent > 0 ? "worse" : "better");
  return el("span", { class: tone }, format.change(percent));
}

const tooltip = {
  show(event, ...lines) {
    const box = fill(byId("tooltip"), lines.filter(Boolean).map((line) => el("p", null, line)));
    box.hidden = false;
    box.style.left = "0";
    const room = document.documentElement.clientWidth - box.offsetWidth - 6;
    const below = event.clientY + 18 + box.offsetHeight < window.innerHeight;
    box.style.left = `${clamp(event.clientX + 12, 0, room)}px`;
    box.style.top = `${below ? event.clientY + 18 : event.clientY - box.offsetHeight - 10}px`;
  },
  hide() {
    byId("tooltip").hidden = true;
  },
};
