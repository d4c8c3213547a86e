// Figures as a person reads them, as in formats/base/units.c. What is not known is "-".
"use strict";

const isKnown = (value) => Number.isFinite(value);

function withUnit(value, step, units) {
  if (!isKnown(value)) {
    return "-";
  }
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; unit++) {
    value /= step;
  }
  const size = Math.abs(value);
  const decimals = unit === 0 ? 0 : [9.995, 99.95].filter((limit) => size < limit).length;
  return fixed(value, decimals) + units[unit];
}

// toFixed alone would round 1.005 down, where the text reports round it up.
function fixed(value, decimals) {
  const scale = 10 ** decimals;
  return ((Math.sign(value) * Math.round(Math.abs(value) * scale)) / scale).toFixed(decimals);
}

// A label as it stands in a path, as in formats/model/path.h: in quotes if it holds a "/".
function inPath(label) {
  const needsQuotes = label.includes("/") || (label.startsWith('"') && label !== '""');
  return needsQuotes ? `"${label.replaceAll('"', '""')}"` : label;
}

const format = {
  duration: (ns) => (ns === 0 ? "0" : withUnit(ns, 1000, [" ns", " µs", " ms", " s"])),
  seconds: (seconds) => format.duration(isKnown(seconds) ? seconds * 1e9 : null),
  size: (bytes) => withUnit(bytes, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]),
  percent: (value) => (isKnown(value) ? `${fixed(value, 1)}%` : "-"),
  change: (value) => (value >= 0.05 ? "+" : "") + format.percent(value),
  plain: (value) => String(value ?? "-"),
  date: (iso) => (iso ? `${iso.slice(0, 10)} ${iso.slice(11, 16)} UTC` : "-"),
  // How long ago a moment was, given in milliseconds since 1970.
  age(moment) {
    const seconds = (Date.now() - moment) / 1000;
    const unit = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, length]) => seconds >= length);
    if (unit) {
      return `${format.many(Math.floor(seconds / unit[1]), unit[0])} ago`;
    }
    return seconds > -60 ? "under a minute ago" : "ahead of this clock";
  },
  label: (text) => (text === "" ? '""' : text),
  many: (count, noun) => `${format.count(count)} ${noun}${count === 1 ? "" : "s"}`,
  count(value) {
    if (value >= 999.5 && value < 999999.5) {
      return Math.round(value).toLocaleString("en-US");
    }
    if (isKnown(value) && value < 99.95 && !Number.isInteger(value)) {
      return fixed(value, value >= 1 || Number.isInteger(value * 10) ? 1 : 2);
    }
    return withUnit(value, 1000, ["", "k", "M", "G", "T"]);
  },
};
