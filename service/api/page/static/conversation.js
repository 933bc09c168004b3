// What the person told the agent: beside one request, and as the list of every session's limits.

import { api } from "./api.js";
import { age, fill, folderName, h, oneLine, plural, prose, reporting, toast, visible } from "./dom.js";
import { Actions } from "./steady.js";

const meaning = (limit) => h("span.muted", " Taken to mean: ask before ", visible(limit.covers), ".");

/** It gives way to a word of the same size, so that no answer's button moves. */
function dismissal(id) {
  const dismiss = async () => {
    // A button that is disabled would drop the focus.
    actions.element.closest(".card")?.focus({ preventScroll: true });
    actions.say("Sending…");
    try {
      await api("DELETE", `limits/${id}`);
      actions.say("Dismissed");
      toast("The limit is dismissed. A request that it stopped still waits for your answer.");
    } catch (error) {
      actions.say(error.status === 404 ? "Not in force" : "");
      toast(error.message);
    }
  };
  const actions = new Actions(h("button.small", { onclick: dismiss, title: "For a limit that was misread. It answers nothing." }, "Dismiss limit"));
  return actions.element;
}

/** The last message, and the limit that covers the request. A card has a `limit_id`, by which to dismiss it. */
export function conversationOf({ said, circumstances, limit, limit_id: id }) {
  return [
    said && h("p.heard", h("span.muted", "Last message: "), h("q", visible(said)), " ",
      !circumstances && h("span.tag", { title: "The agent reported it, and it was not found in the agent's log." }, "not proved to be yours")),
    limit && h(".limit.row", h("p.grow", h("strong", "Your limit: "), h("q", visible(limit.sentence)), meaning(limit)), id && dismissal(id)),
  ];
}

/** Why it was answered or asked, unless the limit above has said so. */
export const whyOf = ({ why, asked_because: because }) => because !== "limit" && h("p", prose(why));

/** The instructions that cover other actions than the one which `why` speaks of. */
export function instructionsOf({ actions, why }) {
  const cited = actions.filter(({ cover, evidence }) => cover === "instructed" && !why.includes(evidence));
  return cited.map(({ evidence }) => h("p", prose(evidence)));
}

function session(limits) {
  const [{ agent, project, session: name, active_at: at }] = limits;
  return h("section.panel",
    h(".head", h("strong", oneLine(agent ?? "An agent")), h("span.muted", [folderName(project), oneLine(name).slice(0, 8)].filter(Boolean).join(" · ")), h("span.age", `idle ${age(at)}`)),
    limits.map((limit) => h(".limit.row", h("p.grow", h("q", visible(limit.sentence)), meaning(limit)), dismissal(limit.id))));
}

/** It is read each time that it is opened, and stays still meanwhile. */
export function limitList() {
  const body = h("div");
  const load = reporting(async ({ target }) => {
    if (!target.open) return fill(body);
    const { items, total } = await api("GET", "limits?limit=1000");
    const sessions = Map.groupBy(items, (limit) => JSON.stringify([limit.agent, limit.session]));
    fill(body, h("p.muted", total ? `${plural(total, "limit")} in force. Lift one by telling the agent; dismiss one that was misread.` : "No session has a limit. Typing “don't push” to a connected agent sets one."),
      [...sessions.values()].map(session));
  });
  return h("details.limits", { ontoggle: load }, h("summary", "Limits that you gave your agents"), body);
}
