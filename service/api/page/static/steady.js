// What keeps a press from meaning something that the person did not intend, in every view.
//
// A button is held for a moment after it appears, moves, changes its label or is pressed, and a held button does nothing.
// Shortcuts press buttons, so the same rule covers them. Quiet buttons and links answer nothing, and are never held.

import { fill, h } from "./dom.js";

const MOMENT = 500;
const GUARDED = "button:not(.quiet, .link)";
const TEXT_OR_MENU = "textarea, select, input:not([type=checkbox], [type=radio])";
const [seen, timers] = [new WeakMap(), new WeakMap()];
const banner = document.getElementById("banner");
let scrolledAt = -Infinity;

/** Holds a button, or all those in an element, from this instant. */
export function hold(element) {
  for (const button of element.matches(GUARDED) ? [element] : element.querySelectorAll(GUARDED)) {
    button.ariaDisabled = "true";
    clearTimeout(timers.get(button));
    timers.set(button, setTimeout(() => (button.ariaDisabled = null), MOMENT));
  }
}

/** The buttons whose place on the screen or label differs from the last look, or that the banner has uncovered. */
function changed() {
  const edge = banner.hidden ? Infinity : banner.getBoundingClientRect().top;
  return [...document.querySelectorAll(GUARDED)].filter((button) => {
    const { x, y, bottom } = button.getBoundingClientRect();
    const [before, now] = [seen.get(button), { x, y, label: button.textContent, isCovered: bottom > edge && y < innerHeight }];
    seen.set(button, now);
    return before?.label !== now.label || Math.hypot(before.x - x, before.y - y) > 2 || (before.isCovered && !now.isCovered);
  });
}

export const holdChanged = () => changed().forEach(hold);
const holdAll = () => hold(document.body);

new MutationObserver(holdChanged).observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden", "open"] });
// The person's own scrolling and resizing surprise nobody.
addEventListener("scroll", () => ((scrolledAt = performance.now()), changed()), true);
addEventListener("resize", changed);
// The press that brings the page forward, or closes the trace, was not meant for what it uncovers.
addEventListener("focus", holdAll);
addEventListener("close", holdAll, true);
document.addEventListener("visibilitychange", holdAll);

addEventListener("click", (event) => {
  const button = event.target.closest(GUARDED);
  if (!button) return;
  // `detail` counts the clicks of a double click, however slow the system allows one to be.
  if (button.ariaDisabled || event.detail > 1) event.stopPropagation();
  // A refused press starts the moment again, so drumming on a key never gets through.
  hold(button.closest(".actions") ?? button);
}, true);

addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.repeat && key === "Enter" && target.matches("button")) event.preventDefault();
  // In a closed menu a letter picks an option, and menus other than filters act at once.
  if (target.matches("select:not(.filters *)") && /^\S$/.test(key) && !isChord(event)) event.preventDefault();
  if (target.matches("select") && key === "Escape") target.blur();
}, true);

const isChord = (event) => event.ctrlKey || event.metaKey || event.altKey;

/** The key, unless it is part of a chord, or was meant for a text field, a menu or the trace. */
export function shortcut(event) {
  return isChord(event) || event.target.matches(TEXT_OR_MENU) || document.querySelector("dialog[open]") ? null : event.key;
}

/** Whether the person is pointing at an element, typing in it, or has just scrolled. */
export function isInUse(element) {
  if (document.hidden) return false;
  // The banner can come between the pointer and what it points at.
  return element.matches(":hover") || banner.matches(":hover") || (document.hasFocus() && element.contains(document.activeElement)) || performance.now() - scrolledAt < 5000;
}

/** An element that is drawn again and again, in which what the person types in keeps its text and the focus. */
export class Redrawn {
  kept = new Map();

  constructor(element) {
    this.element = element;
  }

  /** What `make` gave the first time that this key was asked for. */
  keep(key, make) {
    if (!this.kept.has(key)) this.kept.set(key, make());
    return this.kept.get(key);
  }

  draw(children) {
    const focused = document.activeElement;
    fill(this.element, children());
    if (this.element.contains(focused)) focused.focus({ preventScroll: true });
  }
}

/** A row of buttons that can give way to a few words of the same size, so that nothing around it moves. */
export class Actions {
  constructor(...buttons) {
    this.words = h("span.outcome", { role: "status" });
    this.element = h(".actions", buttons, this.words);
  }

  /** With no words, the buttons come back. */
  say(words = "", answer = null) {
    for (const button of this.element.querySelectorAll("button")) button.disabled = Boolean(words);
    this.words.className = `outcome ${answer ?? ""}`;
    fill(this.words, words || null);
    hold(this.element);
  }
}
