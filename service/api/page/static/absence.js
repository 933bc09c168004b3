// The top of "While you were away": what each agent did in the latest absence, and what still waits.

import { api } from "./api.js";
import { age, clipped, facts, h, oneLine } from "./dom.js";
import { growing } from "./growing.js";

const SHOWN_FOR = 24 * 3600 * 1000;
// The review comes after them, and must stay near.
const AGENTS = 3;

function agentPanel(one) {
  const answers = [[one.automatic, "by Decisis"], [one.by_person, "by you"]].filter(([count]) => count);
  return h("article.panel",
    h(".head", h("strong", oneLine(one.who)), one.state && h("span.tag", one.state)),
    facts([
      ["Last told", oneLine(one.instruction)],
      ["Answered", answers.map((pair) => pair.join(" ")).join(", ") || "nothing"],
      ["Approved", oneLine(Object.entries(one.approved).map(([shape, count]) => `${shape} (${count})`).join(", "))],
      ["It said", oneLine(one.last_words)],
    ]));
}

const waitingRow = (one) => h("li.row", h("strong", oneLine(one.who)), clipped(one.request ?? "a prompt"), h("span.age", age(one.since)),
  one.where === "inbox" ? h("a", { href: `#/inbox/${one.blocker}` }, "Answer") : h("span.tag", "in its terminal"));

/** Null unless the person is away, or came back within a day. */
export async function absenceSummary() {
  const { since, until, headline, agents, waiting } = await api("GET", "away/summary?groups=0");
  if (!since || (until && Date.now() - new Date(until) > SHOWN_FOR)) return null;
  return h(".absence",
    h("h2", until ? "Your latest absence" : "This absence so far"),
    h("p", headline, until && h("span.muted", ` You came back ${age(until)} ago.`)),
    waiting.length > 0 && h("article.panel", h("h2", "Still waiting"), h("ul.examples", waiting.map(waitingRow))),
    growing(h("div"), agents, agentPanel, { first: AGENTS, noun: "agent" }));
}
