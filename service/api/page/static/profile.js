// The profile: proposals to review, accepted rules, a question box and the audit.

import { api } from "./api.js";
import { empty, facts, fill, folderName, h, oneLine, plural, prose, reporting, toast, visible } from "./dom.js";
import { Actions, Redrawn } from "./steady.js";

const PARTS = { do: "Do", because: "Because", not_when: "Not when" };

/** A rule that is accepted or rejected keeps its place until the person asks for an update or an audit. */
function ruleCard(rule, view, audited, decided) {
  const route = `profile/rules/${encodeURIComponent(rule.id)}`;
  const body = h("div");
  let actions;
  const decide = async (done, answer, ...call) => {
    actions.say("Saving…");
    await api(...call).catch((error) => (actions.say(), Promise.reject(error)));
    actions.say(done, answer);
    view.kept.delete(rule.id);
    await decided();
  };
  const accept = (wording, force = false) => reporting(async ({ target }) => {
    try {
      await decide("Accepted", "approve", "PUT", `${route}?force=${force}`, wording());
      if (force) target.disabled = true;
    } catch (error) {
      if (!error.message.includes("too broad")) throw error;
      body.append(h("p.problem", visible(error.message), " ", h("button.small", { onclick: accept(wording, true) }, "Accept anyway")));
    }
  });
  const edit = () => {
    const fields = Object.keys(PARTS).map((name) => [name, h("textarea", { rows: 2 }, rule[name])]);
    const boundary = h("input", { type: "checkbox", checked: rule.boundary });
    const wording = () => ({ ...Object.fromEntries(fields.map(([name, field]) => [name, field.value])), boundary: boundary.checked });
    actions = new Actions(h("button.approve", { onclick: accept(wording) }, "Save and accept"));
    fill(body, fields.map(([name, field]) => h("label.field", PARTS[name], field)),
      h(".controls", actions.element, h("label", boundary, "A boundary: always bring me in")));
    view.keep(rule.id, () => card);
  };
  actions = new Actions(
    (rule.status !== "accepted" || rule.notice !== "") && h("button.approve", { onclick: accept(() => ({})) }, "Accept"),
    h("button", { onclick: edit }, "Edit"),
    h("button.skip", { onclick: reporting(() => decide("Rejected", "skip", "DELETE", route)) }, "Reject"));
  const quotes = rule.evidence.filter((one) => one.quote).slice(-3).map((one) => h("li.muted", h("q", visible(one.quote)), ` ${one.date}`));
  const verdict = audited?.rules.find((one) => one.id === rule.id);
  const faults = [verdict?.why, ...(audited?.findings ?? []).filter((one) => one.rule === rule.id).map((one) => one.text), rule.notice];
  fill(body, facts([["Because", rule.because && prose(rule.because)], ["Not when", rule.not_when && prose(rule.not_when)], ["Evidence", quotes.length > 0 && h("ul", quotes)]]),
    faults.filter(Boolean).map((text) => h("p.problem", prose(text))),
    rule.origin === "hand" ? h("p.muted", "Written by you in profile.md.") : actions.element);
  const card = h("article.panel",
    h(".head", h("strong", prose(rule.do)), rule.boundary && h("span.tag.hard", "boundary"), h("span.tag", rule.evidence_label),
      rule.project && h("span.tag", folderName(rule.project)), verdict && h("span.tag", verdict.verdict), h("code.age", rule.id)), body);
  return card;
}

function questionBox() {
  const [input, reply] = [h("input", { type: "search", placeholder: "How do I usually handle…", "aria-label": "Ask the profile" }), h("p", { role: "status" })];
  input.onkeydown = reporting(async ({ key }) => {
    if (key === "Enter") fill(reply, prose((await api("GET", `profile/query?question=${encodeURIComponent(input.value)}`)).answer));
  });
  return [h(".filters", input), reply];
}

export async function profileView(root) {
  const view = new Redrawn(root);
  const exported = h("div");
  const load = async () => {
    const { rules, portable } = await api("GET", "profile/rules");
    fill(exported, portable !== "" && [h("h3", "What your agents get"), h("pre.panel", visible(portable)), h("p.muted", prose("`decisis profile install` puts it in place."))]);
    return rules;
  };
  const slow = (label, work) => h("button", { onclick: reporting(async ({ target }) => {
    target.disabled = true;
    await work().finally(() => (target.disabled = false));
  }) }, label);
  const update = slow("Update", async () => {
    const built = await api("POST", "profile/builds");
    await show();
    toast(built.problem ?? `${built.added.length} added, ${built.strengthened.length} strengthened, ${built.unchanged} unchanged.`);
  });
  const audit = slow("Audit", async () => show(await api("GET", "profile/audit")));
  const show = async (audited = null) => {
    const rules = await load();
    const section = (heading, chosen) => chosen.length > 0 && [h("h3", oneLine(heading)), chosen.map((rule) => view.kept.get(rule.id) ?? ruleCard(rule, view, audited, load))];
    const accepted = Object.groupBy(rules.filter((rule) => rule.status === "accepted"), (rule) => (rule.boundary ? "Boundaries" : rule.theme || "In your own words"));
    const waiting = rules.filter((rule) => rule.status !== "accepted");
    view.draw(() => [
      h(".toolbar", h("h1", "Profile"), h("a", { href: "#/benchmark" }, "Test it blind"), h("span.exports", update, audit)),
      rules.length ? view.keep(questionBox, questionBox) : empty("No rules yet", prose("Update proposes rules from your answers, and from what `decisis harvest` found.")),
      audited && h(".panel", h("h2", `Grade: ${audited.grade}`), audited.findings.filter((one) => !one.rule).map((one) => h("p", prose(one.text)))),
      section(`${plural(waiting.length, "proposal")} to review`, waiting),
      Object.entries(accepted).map(([theme, chosen]) => section(theme, chosen)),
      exported]);
  };
  await show();
}
