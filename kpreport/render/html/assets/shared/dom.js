// Builds elements. All text goes in as text nodes, which is what keeps a label from being markup.
"use strict";

const byId = (id) => document.getElementById(id);

// Control characters, and the marks that would reorder the text around a label, as escapes.
function printable(text) {
  return String(text).replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

const isGiven = (value) => value !== null && value !== undefined && value !== false;

// Lists are flattened; null, undefined and false are left out.
function append(element, children) {
  for (const child of children) {
    if (Array.isArray(child)) {
      append(element, child);
    } else if (isGiven(child)) {
      element.append(child instanceof Node ? child : printable(child));
    }
  }
  return element;
}

function fill(element, ...children) {
  element.replaceChildren(append(document.createDocumentFragment(), children));
  return element;
}

// An attribute whose value is a function is a listener for the event of that name.
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") {
      element.addEventListener(name, value);
    } else if (isGiven(value)) {
      element.setAttribute(name, printable(value));
    }
  }
  return append(element, children);
}

function el(tag, attributes, ...children) {
  return build(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// A keydown listener from actions by key name. It leaves alone the browser's own shortcuts, and
// keys pressed on a control inside the element.
function onKeys(actions) {
  return (event) => {
    const plain = !event.altKey && !event.ctrlKey && !event.metaKey;
    if (plain && event.target === event.currentTarget && Object.hasOwn(actions, event.key)) {
      event.preventDefault();
      actions[event.key]();
    }
  };
}

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
