"use strict";

// All text goes through text nodes, so nothing that a user wrote is ever read as markup.

const DATA = JSON.parse(document.getElementById("data").textContent);
const NATURALLY = new Intl.Collator("en", { numeric: true });

const byId = (id) => document.getElementById(id);
const colourOf = (set) => DATA.sets.find((each) => each.name === set).colour;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function setName(set) {
  return [html("i", { class: "swatch", style: `background: ${colourOf(set)}` }), set];
}

/** A long name may break after its punctuation, and so not within a word. */
const breakable = (name) => String(name ?? "").split(/(?<=[,[/=])|(?<=[._:])(?=[A-Za-z])/).map((part, n) => [n > 0 && html("wbr"), part]);
const caseName = (slot) => html("code", {}, breakable(slot.case));

/** The address holds the filters, the order and the open case. */
const state = {
  get: (name) => new URLSearchParams(location.hash.slice(1)).get(name) ?? "",
  with(changes) {
    const params = new URLSearchParams(location.hash.slice(1));
    for (const [name, value] of Object.entries(changes)) {
      if (value) params.set(name, value);
      else params.delete(name);
    }
    return `#${params}`;
  },
  /** Changes the view in place, as for each letter that is typed. */
  set(changes) {
    history.replaceState(history.state, "", this.with(changes));
    dispatchEvent(new Event("hashchange"));
  },
  /** Goes to another view, from which Back returns to this one and to this place on the page. */
  go(address, about = null) {
    history.pushState(about, "", address);
    dispatchEvent(new Event("hashchange"));
  },
};

/** Only a fresh visit may jump. After Back or a reload, the browser knows the place. */
const isFresh = () => performance.getEntriesByType("navigation")[0]?.type === "navigate";

function jumpTo(element) {
  element.scrollIntoView();
  element.focus({ preventScroll: true });
}

/** With a key held, a link opens elsewhere, and its address must do all the work. */
const isPlain = (click) => !(click.ctrlKey || click.metaKey || click.shiftKey);

/** Back restores the place on the page right after `popstate`, so the view must be drawn by then. */
function onNewAddress(show) {
  for (const name of ["popstate", "hashchange"]) addEventListener(name, show);
}

/** As formatting.py words a change. */
function percent(ratio) {
  const times = Math.max(ratio, 1 / ratio);
  if (times >= 1.95) return `${(+times.toPrecision(2)).toLocaleString("en")}× ${ratio > 1 ? "slower" : "faster"}`;
  const change = +((ratio - 1) * 100).toPrecision(2);
  return Math.abs(change) < 1e-6 ? "0" : `${change > 0 ? "+" : "-"}${Math.abs(change)}%`;
}

function duration(seconds) {
  const units = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"]];
  const [scale, unit] = units.find(([least]) => seconds >= least) ?? [1e-9, "ns"];
  return `${+(seconds / scale).toPrecision(3)} ${unit}`;
}

function timeOfDay(seconds) {
  return new Date(seconds * 1000).toISOString().slice(11, 19);
}
