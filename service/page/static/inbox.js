// What waits for the person. Cards keep their elements between updates, so a half-typed reason is never lost.

import { api } from "./api.js";
import { LABELS, PAST, age, answerTag, empty, facts, fill, folderName, h, level, oneLine, prose, reporting, riskBadge, toast, visible } from "./dom.js";
import { gauge, requestOf } from "./request.js";
import { openTrace } from "./trace.js";

const KEYS = { a: "approve", s: "skip", t: "takeover" };
const HELP = [["j k", "move"], ["a", "approve"], ["s", "skip"], ["t", "take over"], ["w", "always"], ["r", "reason"], ["1–9", "choose"], ["e", "evidence"]];
const ORDERS = {
  riskiest: (a, b) => b.risk.score - a.risk.score || ORDERS.oldest(a, b),
  oldest: (a, b) => new Date(a.created_at) - new Date(b.created_at),
};
const cards = new Map();
const list = h(".cards");
const takenOver = h(".taken-over");
let inbox = null;
let order = "riskiest";
let wanted = null;

class Card {
  constructor(item) {
    this.item = item;
    this.head = h(".head");
    this.evidence = h(".evidence");
    this.reason = h("input", { type: "text", placeholder: "Reason, passed to the agent (optional)", "aria-label": "Reason", maxlength: 2000 });
    this.always = h("input", { type: "checkbox", disabled: Boolean(item.risk.hard_rule) });
    this.choices = (item.blocker.options ?? []).map(() => h("input", { type: "checkbox" }));
    const options = this.choices.map((box, at) => h("label", box, at < 9 && h("kbd", String(at + 1)), visible(item.blocker.options[at])));
    const buttons = Object.entries(KEYS).map(([key, answer]) =>
      h(`button.${answer}`, { onclick: () => this.answer(answer), "aria-keyshortcuts": key }, LABELS[answer]));
    const hint = item.risk.hard_rule ? "A hard rule always asks" : "A standing answer, in this project";
    this.element = h(`article.card.${level(item.risk.score)}`, { tabindex: 0, "aria-label": oneLine(item.request).slice(0, 120), onkeydown: (event) => this.press(event) },
      this.head, requestOf(item), this.evidence,
      options.length > 0 && h("fieldset", h("legend", "Choose"), options),
      h(".controls", buttons, this.reason, h("label", { title: hint }, this.always, "Always")));
  }

  update(item, isOldest) {
    this.item = item;
    const { blocker, risk } = item;
    const where = [folderName(blocker.project ?? blocker.repo ?? blocker.cwd), blocker.branch, blocker.host].filter(Boolean);
    fill(this.head, riskBadge(risk.score), h("strong", oneLine([...new Set(item.agents)].join(", "))), h("span.muted", oneLine(where.join(" · "))),
      risk.hard_rule && h("span.tag.hard", `hard rule: ${risk.hard_rule}`),
      blocker.kind !== "permission" && h("span.tag", blocker.kind),
      item.asked_because === "spot_check" && h("span.tag", "spot check"),
      item.twins.length > 0 && h("span.tag", `${item.twins.length + 1} identical, one answer`),
      h(`span.age${isOldest ? ".oldest" : ""}`, `${isOldest ? "oldest · " : ""}${age(item.created_at)}`));
    const signature = JSON.stringify([item.why, item.model, item.confidence]);
    if (signature === this.signature) return;
    this.signature = signature;
    const precedents = [...new Map(item.matches.map((match) => [match.answer + match.request, match])).values()].slice(0, 3).map((match) => h("li", answerTag(match.answer), h("code", oneLine(match.request))));
    fill(this.evidence, h("p", prose(item.why)), gauge(item), precedents.length > 0 && h("ul.precedents", precedents),
      h("button.link", { onclick: () => openTrace({ escalation: item.id }) }, "Show all the evidence"));
  }

  press(event) {
    if (event.target === this.reason) {
      if (event.key === "Enter" || event.key === "Escape") this.element.focus();
      return;
    }
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    if (Object.hasOwn(KEYS, event.key)) this.answer(KEYS[event.key]);
    else if (event.key === "w") this.always.click();
    else if (event.key === "r") this.reason.focus();
    else if (event.key === "e") openTrace({ escalation: this.item.id });
    else if (/^[1-9]$/.test(event.key)) this.choices[event.key - 1]?.click();
    else return;
    event.preventDefault();
  }

  answer = reporting(async (answer) => {
    if (this.isBusy) return;
    const { id, twins, blocker, whereabouts, request } = this.item;
    const choices = answer === "approve" ? (blocker.options ?? []).filter((_, at) => this.choices[at].checked) : [];
    if (answer === "approve" && this.choices.length && !choices.length) return toast("Choose an option first.");
    const body = { answer, reason: this.reason.value.trim() || null, always: this.always.checked, choices: choices.length ? choices : null };
    const next = this.element.nextElementSibling ?? this.element.previousElementSibling;
    this.isBusy = true;
    try {
      await api("POST", `blockers/${id}/answer?via=page&also=${twins.join(",")}`, body);
    } finally {
      this.isBusy = false;
    }
    toast(`${PAST[answer]}: ${oneLine(request).slice(0, 80)}`);
    if (answer === "takeover" && Object.keys(whereabouts).length) showWhereabouts(whereabouts);
    next?.focus();
  });
}

function showWhereabouts(whereabouts) {
  const pairs = Object.entries(whereabouts).map(([label, text]) => [label, h("code.copy", visible(text))]);
  fill(takenOver, h(".panel", h("h2", "It is yours"), facts(pairs), h("button.link", { onclick: () => fill(takenOver) }, "Dismiss")));
}

export function showInbox(latest = inbox) {
  inbox = latest;
  if (!inbox || !list.isConnected) return;
  const items = [...inbox.cards].sort(ORDERS[order]);
  const oldest = items.length > 1 && [...items].sort(ORDERS.oldest)[0];
  for (const [id, card] of cards) {
    if (items.some((item) => item.id === id)) continue;
    card.element.remove();
    cards.delete(id);
  }
  if (!items.length) fill(list, empty("Nothing waits for you", prose("When an agent needs you, it appears here at once. `decisis init` connects your agents.")));
  else list.querySelector(".empty")?.remove();
  // While the pointer or the keyboard is on a card, nothing moves: a new card must not land under a click.
  const isInUse = list.matches(":hover, :focus-within");
  items.forEach((item, at) => {
    if (!cards.has(item.id)) cards.set(item.id, new Card(item));
    const card = cards.get(item.id);
    card.update(item, item === oldest);
    if (!isInUse && list.children[at] !== card.element) list.insertBefore(card.element, list.children[at] ?? null);
    else if (!card.element.isConnected) list.append(card.element);
  });
  if (wanted) {
    const item = items.find((one) => one.id === wanted || one.twins.includes(wanted));
    if (item) cards.get(item.id).element.focus();
    else openTrace({ escalation: wanted });
    wanted = null;
  }
}

export function inboxView(root, id) {
  const choose = (event) => ((order = event.target.value), showInbox());
  const orders = Object.keys(ORDERS).map((name) => h("option", { value: name, selected: name === order }, `${name} first`));
  fill(root,
    h(".toolbar", h("h1", "Inbox"), h("label", "Order ", h("select", { onchange: choose }, orders))),
    takenOver, list, h("p.keys", HELP.map(([key, meaning]) => h("span", h("kbd", key), meaning))));
  wanted = id;
  showInbox();
}

addEventListener("keydown", (event) => {
  const step = { j: 1, k: -1 }[event.key];
  if (!step || !list.isConnected || event.target.closest("input[type=text], select, dialog")) return;
  const all = [...list.querySelectorAll(".card")];
  const at = all.indexOf(event.target.closest(".card"));
  all[at < 0 ? 0 : at + step]?.focus();
});
setInterval(showInbox, 5000);
