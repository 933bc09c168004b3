// All that is answered without asking. A row that is taken back keeps its place, and its button becomes Undo.

import { api } from "./api.js";
import { answerTag, empty, fill, h, plural, prose, reporting, toast, visible } from "./dom.js";
import { openTrace } from "./trace.js";

const DOES = { approve: "Approves", skip: "Skips" };

async function everyGrant() {
  const found = [];
  for (;;) {
    const { items, total } = await api("GET", `grants?limit=1000&offset=${found.length}`);
    found.push(...items);
    if (!items.length || found.length >= total) return found;
  }
}

function row(grant) {
  let isTakenBack = grant.taken_back;
  const button = h("button", { onclick: reporting(async () => {
    const wanted = !isTakenBack;
    await api(wanted ? "DELETE" : "PUT", `grants/${grant.id}`);
    show(wanted);
    toast(wanted ? "Taken back, from the next request." : "Restored.");
  }) });
  const element = h("li.grant",
    h("div",
      h("p", answerTag(grant.answer, DOES[grant.answer] ?? "Exempts"), " ", prose(grant.what)),
      h("p.muted", visible(grant.where), " · ", prose(grant.source), " · ", grant.used ? `used ${plural(grant.used, "time")}` : "not used yet",
        grant.precedents.length > 0 && [" · ", h("button.link", { onclick: () => openTrace({ precedent: grant.precedents[0] }) }, "Your answer")])),
    button);
  const show = (state) => {
    isTakenBack = state;
    element.classList.toggle("taken-back", state);
    fill(button, state ? "Undo" : "Take back");
  };
  show(isTakenBack);
  return element;
}

export async function grantsView(root) {
  const grants = await everyGrant();
  const title = h("h1", "Answered without asking");
  if (!grants.length) return fill(root, title, empty("Nothing is granted", "Three approvals, an Always or a rule in config.toml would be listed here."));
  const list = (rows) => h("ul.panel.items", rows.map(row));
  const [current, gone] = [false, true].map((state) => grants.filter((grant) => grant.taken_back === state));
  fill(root, title,
    h("p.muted", "Take one back to be asked about its like again. What you tell an agent to do, and judgment calls, are decided one by one: ", h("a", { href: "#/away" }, "review those"), "."),
    current.length > 0 && list(current), gone.length > 0 && [h("h3", "Taken back"), list(gone)]);
}
