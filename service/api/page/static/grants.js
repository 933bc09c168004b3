// All that is answered without asking. A row that is taken back keeps its place, and its button becomes Undo.

import { api } from "./api.js";
import { answerTag, empty, fill, h, number, plural, prose, reporting, toast, visible } from "./dom.js";
import { growing } from "./growing.js";
import { openTrace } from "./trace.js";

const DOES = { approve: "Approves", skip: "Skips" };
const FIRST = 100;

const doesOf = (grant) => DOES[grant.answer] ?? "Exempts";
const textOf = (grant) => [doesOf(grant), grant.what, grant.where, grant.source].join(" ").replaceAll("`", "").toLowerCase();

function row(grant) {
  const button = h("button", { onclick: reporting(async () => {
    const wanted = !grant.taken_back;
    await api(wanted ? "DELETE" : "PUT", `grants/${grant.id}`);
    show(wanted);
    toast(wanted ? "Taken back, from the next request." : "Restored.");
  }) });
  const element = h("li.grant",
    h("div",
      h("p", answerTag(grant.answer, doesOf(grant)), " ", prose(grant.what)),
      h("p.muted", visible(grant.where), " · ", prose(grant.source), " · ", grant.used ? `used ${plural(grant.used, "time")}` : "not used yet",
        grant.precedents.length > 0 && [" · ", h("button.link", { onclick: () => openTrace({ precedent: grant.precedents[0] }) }, "Your answer")])),
    button);
  const show = (state) => {
    grant.taken_back = state;
    element.classList.toggle("taken-back", state);
    fill(button, state ? "Undo" : "Take back");
  };
  show(grant.taken_back);
  return element;
}

export async function grantsView(root) {
  const { items: grants } = await api("GET", "grants?limit=1000000");
  const title = h("h1", "Answered without asking");
  if (!grants.length) return fill(root, title, empty("Nothing is granted", "Three approvals, an Always or a rule in config.toml would be listed here."));
  const list = (some) => some.length > 0 && growing(h("ul.panel.items"), some, row, { first: FIRST, noun: "grant" });
  const [lists, count] = [h("div"), h("span.muted", { role: "status" })];
  const draw = () => {
    const words = search.value.replaceAll("`", "").toLowerCase().split(/\s+/).filter(Boolean);
    const found = words.length ? grants.filter((grant) => words.every((word) => textOf(grant).includes(word))) : grants;
    const [current, gone] = [false, true].map((state) => found.filter((grant) => grant.taken_back === state));
    fill(count, `${found.length < grants.length ? `${number(found.length)} of ` : ""}${plural(grants.length, "grant")}`);
    fill(lists, list(current), gone.length > 0 && [h("h3", "Taken back"), list(gone)]);
  };
  const search = h("input", { type: "search", placeholder: "Search grants and projects", "aria-label": "Search grants and projects", oninput: draw });
  draw();
  fill(root, title,
    h("p.muted", "Take one back to be asked about its like again. What you tell an agent to do, and judgment calls, are decided one by one: ", h("a", { href: "#/away" }, "review those"), "."),
    h(".filters", search, count), lists);
}
