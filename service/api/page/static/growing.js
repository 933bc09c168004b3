// A long list that is drawn a part at a time.

import { fill, h, number } from "./dom.js";

const STEP = 500;

/**
 * Draws the first items into `list`, above a button for the rest. `opened` keeps, under `key`, how far it was opened.
 * If `items` are only the first of `total`, `fetch` must draw the list anew, as far as it is opened.
 */
export function growing(list, items, draw, { first, step = STEP, noun, opened = new Map(), key, grown = () => {}, total = items.length, fetch }) {
  let count = 0;
  const more = h("button.link.rest", { onclick: () => {
    const from = count;
    opened.set(key, count + step);
    if (items.length < total) return fetch(key, from);
    show(count + step);
    focusItem(list, from);
    grown();
  } });
  function show(until) {
    list.append(...items.slice(count, until).map(draw));
    count = Math.min(until, items.length);
    const rest = total - count;
    fill(more, `Show ${rest > step ? `${step} of the other ${number(rest)}` : `${rest} more`} ${noun}${rest === 1 ? "" : "s"}`).hidden = !rest;
  }
  show(opened.get(key) ?? first);
  return [list, more];
}

export const focusItem = (list, at) => list?.children[at]?.querySelector("button")?.focus({ preventScroll: true });
