// Every automatic answer that is not yet reviewed. Only what has been drawn is ever marked.

import { absenceSummary } from "./absence.js";
import { api } from "./api.js";
import { PAST, age, answerTag, empty, fill, folderName, h, number, oneLine, percent, plural, reporting, riskBadge, toast } from "./dom.js";
import { focusItem, growing } from "./growing.js";
import { passedPanel } from "./passed.js";
import { openTrace } from "./trace.js";

const [GROUPS, LINES, CALLS, TIMES] = [20, 5, 50, 20];
// The most ids that the daemon takes in one request.
const BATCH = 2000;
const UNUSUAL = 0.75;

const sum = (items, count) => items.reduce((total, one) => total + count(one), 0);
const answersIn = (lines) => sum(lines, (line) => line.answers.length);
const counted = (answers, calls) => [answers && plural(answers, "automatic answer"), calls.length && plural(calls.length, "passed request")].filter(Boolean).join(" and ");
// One formatter, as making one for each of thousands of rows is slow.
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const ago = (seconds) => h("span.age", { title: MOMENT.format(seconds * 1000) }, `${age(seconds * 1000)} ago`);
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const unseen = ({ count, since, until }) => [
  h("strong", `${plural(count, "older automatic answer")} ${count === 1 ? "was" : "were"} compacted unreviewed`),
  ` (${DAY.formatRange(new Date(since), new Date(until))}). The scorecard counts them, but they cannot be listed. Risky and unusual ones are kept longest. To keep more, raise `,
  h("code", "retention.compact_after"), " in config.toml.",
];

export async function awayView(root) {
  const view = new Review();
  const [absence] = await Promise.all([absenceSummary(), view.load()]);
  fill(root, h("h1", "While you were away"), absence, view.element);
}

class Review {
  // How far each list was opened, so that a correction folds nothing up again.
  opened = new Map();
  search = h("input", { type: "search", placeholder: "Search requests and projects", "aria-label": "Search requests and projects", maxlength: 1000, oninput: reporting(() => this.followSearch()) });
  mark = h("button", { onclick: reporting(() => this.markShown()) }, "Mark as reviewed");
  scope = h("p.muted");
  compacted = h("p");
  status = h("span.muted", { role: "status" });
  controls = h(".filters", this.search, this.status, this.mark);
  list = h("div");
  element = h(".unreviewed", h("h2", "Not yet reviewed"), this.scope, this.compacted, this.controls, this.list);
  // The lists on the page, by their key in `opened`.
  lists = new Map();
  loads = 0;

  /** One search at a time, so that quick typing queues no work in the daemon. */
  async followSearch() {
    if (this.isSearching) return;
    this.isSearching = true;
    try {
      for (let sent; sent !== this.search.value; await this.load()) sent = this.search.value;
    } finally {
      this.isSearching = false;
    }
  }

  /** The daemon searches and counts all the answers, and sends those that are to be drawn. */
  async load() {
    const turn = ++this.loads;
    const search = this.search.value;
    const opened = Object.fromEntries([...this.opened].filter(([key]) => key.startsWith("lines ")).map(([key, count]) => [key.slice("lines ".length), count]));
    const part = await api("POST", "review/part", { search, groups: this.opened.get("groups") ?? GROUPS, lines: LINES, opened });
    if (turn !== this.loads) return;
    [this.part, this.calls] = [part, part.passed.items];
    const among = [part.judgment_calls && plural(part.judgment_calls, "judgment call"), part.overruled && `${number(part.overruled)} overruled`].filter(Boolean).join(" and ");
    this.controls.hidden = this.scope.hidden = !part.answers && !this.calls.length;
    fill(this.scope, `${counted(part.answers, this.calls)}${among && `, with ${among}`}. This is all that you have not marked, whether you were away or here. The riskiest and least usual come first.`);
    this.compacted.hidden = !part.compacted;
    fill(this.compacted, part.compacted && unseen(part.compacted));
    this.draw(search);
  }

  draw(search) {
    const words = search.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = (one) => {
      const text = [one.request, one.project, one.agent].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    };
    const [{ groups, matching_groups: total }, calls] = [this.part, this.calls.filter(matches)];
    this.lists.clear();
    this.shown = { lines: [], calls: [] };
    const callRows = (row) => this.growing(h("ul.examples"), calls, (one) => (this.shown.calls.push(one), row(one)), { key: "calls", first: CALLS, noun: "request" });
    if (this.controls.hidden) fill(this.list, empty("Nothing to review", "What Decisis answers for you will be listed here."));
    else if (!total && !calls.length) fill(this.list, empty("Nothing matches", "Answers that you have marked are in the judgment map."));
    else fill(this.list,
      this.growing(h("div"), groups, (group) => this.panel(group), { key: "groups", first: GROUPS, step: 100, noun: "group", total }),
      passedPanel(calls, callRows));
    this.count();
  }

  growing(list, items, draw, options) {
    this.lists.set(options.key, list);
    const fetch = reporting(async (key, from) => {
      const pressed = document.activeElement;
      await this.load();
      // The pressed button is gone. The keyboard goes to the first new item, unless it was taken elsewhere meanwhile.
      if (!pressed.isConnected && document.activeElement === document.body) focusItem(this.lists.get(key), from);
    });
    return growing(list, items, draw, { ...options, fetch, opened: this.opened, grown: () => this.count() });
  }

  count() {
    const [shown, all] = [answersIn(this.shown.lines) + this.shown.calls.length, this.part.answers + this.calls.length];
    this.mark.hidden = !shown;
    fill(this.status, shown === all ? "All are shown." : `${number(shown)} of ${number(all)} shown.${shown ? " Only those get marked." : ""}`);
  }

  panel({ id, lines, matching_lines: total, count, instructed, overruled, risk }) {
    const [first] = lines;
    return h("article.panel",
      h(".head", riskBadge(risk), answerTag(first.answer), h("strong", oneLine(first.shape)), h("span.muted", { title: oneLine(first.project) }, folderName(first.project)),
        instructed > 0 && h("span.tag", `you asked for ${instructed < count ? instructed : "it"}`),
        overruled > 0 && h("span.tag.hard", `${number(overruled)} overruled`), h("span.age", plural(count, "time"))),
      this.growing(h("ul.examples"), lines, (line) => this.row(line), { key: `lines ${id}`, first: LINES, noun: "request", total }));
  }

  row(line) {
    this.shown.lines.push(line);
    const [[id, at]] = line.answers;
    const times = h(".times");
    const key = `times ${line.answers.at(-1)[0]}`;
    const drawTimes = () => {
      toggle.ariaExpanded = this.opened.has(key);
      const one = ([id, at]) => h("li.row", h("span.grow.muted", MOMENT.format(at * 1000)), this.traceButton(id));
      fill(times, this.opened.has(key) && this.growing(h("ul"), line.answers, one, { key, first: TIMES, noun: "time" }));
    };
    const toggle = h("button.link", { onclick: () => (this.opened.delete(key) || this.opened.set(key, TIMES), drawTimes()) }, plural(line.answers.length, "time"));
    if (line.answers.length > 1) drawTimes();
    return h("li", h(".row", h("code.grow", oneLine(line.request)),
      line.overruled_to && h("span.tag.hard", line.overruled_to === line.answer ? "overruled: another option" : `overruled: ${PAST[line.overruled_to].toLowerCase()} by you`),
      line.unusual >= UNUSUAL && h("span.tag", { title: "Few of the answers in this list are like it" }, "unusual"),
      line.judgment_calls > 0 && h("span.tag", `judgment call, ${percent(line.least_confidence)} sure`),
      line.answers.length > 1 && toggle, ago(at), this.traceButton(id)), times);
  }

  traceButton(id) {
    return h("button.link", { "data-id": id, onclick: () => openTrace({ escalation: id }, reporting(() => this.reloadAt(id))) }, "Review");
  }

  /** The button that opened the trace is drawn anew, so the keyboard is handed to its successor. */
  async reloadAt(id) {
    await this.load();
    const dialog = document.querySelector("dialog[open]");
    dialog?.addEventListener("close", () => this.list.querySelector(`[data-id="${CSS.escape(id)}"]`)?.focus(), { once: true });
  }

  async markShown() {
    const { lines, calls } = this.shown;
    const done = `Marked ${counted(answersIn(lines), calls)} as reviewed.`;
    const ids = lines.flatMap((line) => line.answers.map(([id]) => id));
    const counts = calls.map((one) => [one.id, one.count]);
    for (let at = 0; at < Math.max(ids.length, counts.length); at += BATCH) {
      await api("POST", "review/marks", { answers: ids.slice(at, at + BATCH), calls: Object.fromEntries(counts.slice(at, at + BATCH)), compacted: at ? 0 : this.part.compacted?.count });
    }
    this.opened.clear();
    await this.load();
    toast(done);
  }
}
