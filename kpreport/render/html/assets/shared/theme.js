// Follows the system's light or dark setting until the reader chooses. It runs in the <head>, so
// that a dark page never flashes white.
"use strict";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
}

function switchTheme() {
  setTheme(document.documentElement.dataset.theme !== "dark");
}

setTheme(systemIsDark.matches);
systemIsDark.addEventListener("change", () => setTheme(systemIsDark.matches));
