// The frame of a page: its data, sections, links to them, and the search box.
"use strict";

const pageData = () => JSON.parse(byId("data").textContent);

// A titled card, with a link in the header. `controls` stand beside the title.
function addSection(id, title, controls, ...content) {
  byId("links").append(el("a", { href: `#${id}` }, title));
  byId("main").append(el("section", { id, class: "card", "aria-label": title },
    el("div", { class: "bar" }, el("h2", null, title), controls),
    content));
}

// `search` gets the query in lower case, and returns a text that says how much it found.
function startPage(title, search) {
  const box = byId("search");
  document.title = printable(title);
  byId("theme").addEventListener("click", switchTheme);
  box.addEventListener("input", () => {
    const found = search(box.value.toLowerCase());
    fill(byId("found"), box.value && found);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== box && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      box.focus();
      box.select();
    }
  });
  document.addEventListener("scroll", tooltip.hide, { capture: true, passive: true });
}

// The text with the first match of a search marked.
function highlighted(text, query) {
  const at = query ? text.toLowerCase().indexOf(query) : -1;
  const end = at + query.length;
  return at < 0 ? text : [text.slice(0, at), el("mark", null, text.slice(at, end)), text.slice(end)];
}
