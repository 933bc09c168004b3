// One decision with all that it rests on, and the means to correct it.

import { api } from "./api.js";
import { conversationOf, whyOf } from "./conversation.js";
import { LABELS, PAST, answerTag, facts, fill, h, oneLine, percent, prose, reporting, riskBadge, toast, visible } from "./dom.js";
import { gauge, requestOf } from "./request.js";
import { Redrawn } from "./steady.js";

const dialog = document.getElementById("trace");
const UNANSWERED = { pending: "Waiting for you", expired: "Expired without an answer", withdrawn: "Withdrawn by its agent" };
const precedent = (id) => api("GET", `precedents/${encodeURIComponent(id)}`);
dialog.addEventListener("click", (event) => event.target === dialog && event.detail < 2 && dialog.close());

/** `subject` names an escalation or a precedent. `changed` is called after each correction. */
export async function openTrace(subject, changed = () => {}) {
  // It opens with the press and has an element of its own, so a slow reply takes no focus and overwrites no later trace.
  const sheet = new Redrawn(h("div", h("p.muted", "Loading…")));
  document.body.append(document.getElementById("toast"));
  fill(dialog, h(".sheet", h("button.quiet.close", { onclick: () => dialog.close() }, "Close"), sheet.element));
  if (!dialog.open) dialog.showModal();
  const reason = h("input", { type: "text", placeholder: "Reason (optional)", "aria-label": "Reason" });
  const correct = (done, method, path, answer) => reporting(async () => {
    const typed = reason.value;
    await api(method, path, answer && { answer, reason: typed.trim() || null });
    if (answer && reason.value === typed) reason.value = "";
    await load();
    toast(`${done} It counts from the next request.`);
    changed();
  });
  const load = async () => {
    const found = await (subject.escalation ? withPrecedents(subject.escalation) : precedent(subject.precedent));
    sheet.draw(() => (subject.escalation ? ofEscalation : ofPrecedent)(found, { correct, reason }));
  };
  await load().catch((error) => fill(sheet.element, h("h2", "This could not be loaded"), h("p", prose(error.message))));
}

function circumstances(blocker, at) {
  const named = ["agent", "project", "branch", "host"].map((key) => [key, blocker[key] && oneLine(blocker[key])]);
  return facts([["when", new Date(at).toLocaleString()], ...named]);
}

/** Two presses, because a retraction is for good. */
function retraction(row, { correct }) {
  if (row.retracted) return h("span.tag", "retracted");
  const retract = correct("Retracted.", "DELETE", `precedents/${encodeURIComponent(row.id)}`);
  const button = h("button.small", "Retract");
  button.onclick = () => (button.textContent === "Retract" ? (button.textContent = "Retract for good") : retract());
  return button;
}

function correction(heading, current, choose, reason) {
  const others = Object.keys(LABELS).filter((answer) => answer !== current);
  const buttons = others.map((answer) => h(`button.${answer}`, { onclick: choose(answer) }, LABELS[answer]));
  return [h("h3", heading), h(".controls", buttons, reason)];
}

function ownAnswer(row, form) {
  const words = [row.always ? "always" : row.reach && "confirmed routine", row.reach && `${row.reach.what}, ${row.reach.where}`, row.taken_back.length > 0 && "a grant on it was taken back", ...(row.choices ?? []), row.reason, row.meant?.length === 0 && "only steered the conversation", `via ${row.source}`].filter(Boolean).join(" · ");
  const amend = (answer) => form.correct("Amended.", "PUT", `precedents/${encodeURIComponent(row.id)}`, answer);
  return [
    h("h3", "Your answer"), h("p.row", answerTag(row.answer), h("span.grow", visible(words)), retraction(row, form)),
    !row.retracted && correction("Amend it to", row.answer, amend, form.reason),
  ];
}

function ofPrecedent(row, form) {
  return [h("h2", `${PAST[row.answer]} by you`), requestOf({ blocker: row }), circumstances(row, row.at), ownAnswer(row, form)];
}

function opinion({ model }) {
  if (!model) return "No model was asked.";
  if (model.error) return `${model.name} gave no usable opinion: ${model.error}`;
  const rules = model.rules.length ? ` It was given your rules ${model.rules.join(", ")}.` : "";
  const sureness = model.probability == null ? "" : `, with a token probability of ${percent(model.probability)}`;
  return `${model.name} would ${model.decision}${sureness}, citing ${model.precedent ? `\`${model.precedent.slice(0, 8)}\`` : "no precedent"}.${rules}`;
}

async function withPrecedents(id) {
  const one = await api("GET", `escalations/${encodeURIComponent(id)}`);
  const ids = [...new Set([...one.matches.map((match) => match.id), ...one.precedents])];
  const [own, ...cited] = await Promise.all([one.precedent_id, ...ids].map((each) => each && precedent(each).catch(() => null)));
  return { one, own, cited };
}

function ofEscalation({ one, own, cited }, form) {
  const heading = one.status === "auto" ? `${PAST[one.answer]} automatically (${one.basis})` : one.reply ? `${PAST[one.reply.answer]} by you` : UNANSWERED[one.status];
  const actions = one.actions.map((action) => h("li",
    h("p.row", riskBadge(action.score), h("code.grow", oneLine(action.text)), action.hard_rule && h("span.tag.hard", action.hard_rule)),
    h("p.muted", "It ", visible(action.reason), ". Rule ", h("code", action.rule), ", shape ", h("code", oneLine(action.shape)), "."),
    h("p", prose(action.evidence))));
  const precedents = cited.filter(Boolean).map((row) => {
    const match = one.matches.find((each) => each.id === row.id);
    const notes = [row.id.slice(0, 8), match && `${percent(match.similarity)} similar`, new Date(row.at).toLocaleDateString(), row.reason];
    return h("li",
      h("p.row", answerTag(row.answer), h("code.grow", oneLine(match?.request ?? row.command ?? row.summary)), retraction(row, form)),
      h("p.muted", visible(notes.filter(Boolean).join(" · "))));
  });
  const overrule = (answer) => form.correct("Overruled.", "POST", `blockers/${one.id}/overrule?via=page`, answer);
  return [
    h("h2", heading), requestOf(one), conversationOf(one), whyOf(one), gauge(one), circumstances(one.blocker, one.created_at),
    own ? ownAnswer(own, form) : one.status === "auto" && correction("Overrule: you would have said", one.answer, overrule, form.reason),
    h("h3", "Actions"), h("ul.items", actions),
    h("h3", "Precedents"), precedents.length ? h("ul.items", precedents) : h("p.muted", "None was relevant."),
    h("h3", "The model"), h("p", prose(opinion(one))),
  ];
}
