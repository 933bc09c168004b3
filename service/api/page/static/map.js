// The judgment map and its table: the same rows, under the same filters.

import { api } from "./api.js";
import { PAST, answerTag, clipped, empty, fill, folderName, h, number, oneLine, plural, prose, repeatWhileShown, reporting, riskBadge, standingAnswer, visible } from "./dom.js";
import { asSvg, draw, layOut, nearest } from "./plot.js";
import { RowList, STANDINGS, loadRows, save, saveRows } from "./rows.js";
import { openTrace } from "./trace.js";

const BY = { person: "You", retracted: "You", decisis: "Decisis" };
// Each filter: its label, a row's value, and that value's name.
const FILTERS = {
  answer: ["Any answer", standingAnswer, (answer) => PAST[answer]],
  standing: ["Any standing", (row) => row.standing, (standing) => STANDINGS[standing]],
  by: ["By anyone", (row) => BY[row.by], String],
  category: ["Any category", (row) => row.category, oneLine],
  project: ["Any project", (row) => row.project, folderName],
};
// From this many rows on, drawing takes longer than a keystroke.
const MANY = 5000;
// A larger ledger opens with this many of its newest rows.
const FIRST = 5000;
const REFRESH = 5000;
const HINT = "Pick a dot to read its row. Drag across the map to keep the dots under it, or press a lane's name.";

/** Differs after each new blocker or answer, and is far cheaper than the rows. */
async function newest() {
  const pages = await Promise.all(["escalations", "precedents"].map((path) => api("GET", `${path}?limit=1`)));
  return pages.map(({ items }) => items[0]?.id).join();
}

class JudgmentMap {
  constructor(rows, seen) {
    this.seen = seen;
    // New rows wait for a press, since they would move every dot and row under the person's hand.
    this.news = h("button.link", { hidden: true, onclick: reporting(() => (this.list.element.focus({ preventScroll: true }), this.reload())) }, "Show new traffic");
    this.isPart = rows.length === FIRST;
    this.older = h("button.link", { hidden: !this.isPart, onclick: reporting(() => (this.list.element.focus({ preventScroll: true }), this.complete())) }, "Show all");
    const oninput = () => this.narrow();
    const afterTyping = () => (clearTimeout(this.typing), (this.typing = setTimeout(oninput, 300)));
    const risk = (label, value) => h("input", { type: "number", min: 0, max: 1, step: 0.05, value, "aria-label": label, oninput });
    this.selects = Object.fromEntries(Object.entries(FILTERS).map(([key, [label]]) => [key, h("select", { "aria-label": label, oninput })]));
    this.take(rows);
    this.search = h("input", { type: "search", placeholder: "Search requests", "aria-label": "Search requests", oninput: rows.length >= MANY ? afterTyping : oninput });
    [this.least, this.most] = [risk("Least risk", 0), risk("Most risk", 1)];
    this.list = new RowList((row) => this.pick(row), (row) => this.open(row));
    this.canvas = h("canvas", { role: "img", "aria-label": "Each row of the table as a dot, with risk from left to right" });
    [this.ring, this.brush, this.count, this.reading] = [h(".ring", { hidden: true }), h(".brush", { hidden: true }), h("span.muted", { role: "status" }), h(".reading")];
    this.surface = h(".surface", this.canvas, this.ring, this.brush);
    this.listen();
  }

  /** The filters offer what these rows hold, and keep what was chosen. */
  take(rows) {
    this.all = rows;
    for (const [key, [label, valueOf, named]] of Object.entries(FILTERS)) {
      const chosen = this.selects[key].value;
      const values = [...new Set(rows.map(valueOf)).add(chosen)].filter(Boolean).sort();
      fill(this.selects[key], h("option", { value: "" }, label), values.map((value) => h("option", { value }, named(value)))).value = chosen;
    }
  }

  get parts() {
    const legend = [...Object.keys(PAST).map((answer) => answerTag(answer)), answerTag(null, "None that stands"), h("span.muted", "Filled: you. Hollow or pale: automatic.")];
    const button = (label, action) => h("button.small", { onclick: reporting(() => this.complete().then(action)) }, label);
    return [
      h(".toolbar", h("h1", "Judgment map"), this.count, this.older, this.news, h("span.exports", "Export ",
        button("SVG", () => save("decisis-map.svg", "image/svg+xml", asSvg(this.plot))),
        button("CSV", () => saveRows(this.rows, "csv")), button("JSON Lines", () => saveRows(this.rows, "jsonl")))),
      h(".filters", { onfocusin: reporting(() => this.complete()) }, this.search, Object.values(this.selects), h("span.range", "Risk ", this.least, " to ", this.most), h("button.quiet", { onclick: () => this.reset() }, "Clear")),
      h(".split", h(".panel", h("p.legend", legend), this.surface, this.reading), this.list.element),
    ];
  }

  listen() {
    let start = null;
    this.canvas.onpointerdown = (event) => ((start = event.offsetX), this.canvas.setPointerCapture(event.pointerId));
    this.canvas.onpointercancel = () => ((start = null), (this.brush.hidden = true));
    this.canvas.onpointermove = ({ offsetX }) => {
      this.brush.hidden = start === null || Math.abs(offsetX - start) < 6;
      Object.assign(this.brush.style, { left: `${Math.min(start, offsetX)}px`, width: `${Math.abs(offsetX - start)}px` });
    };
    this.canvas.onpointerup = ({ offsetX, offsetY }) => {
      if (!this.brush.hidden) {
        // Dots fan out from their risk, so a range of risks would miss some that the drag covers.
        const covered = this.plot.dots.filter(({ x }) => (x - start) * (x - offsetX) <= 0);
        this.dragged = new Set(covered.map((dot) => dot.row.id));
        this.filter();
      } else if (offsetX < this.plot.labelsEnd) {
        const [name] = [...this.plot.lanes].find(([, y]) => Math.abs(y - offsetY) < this.plot.lane / 2) ?? [""];
        this.selects.category.value = this.selects.category.value ? "" : name;
        this.narrow();
      } else this.pick(nearest(this.plot, offsetX, offsetY)?.row);
      this.canvas.onpointercancel();
    };
    new ResizeObserver(() => this.surface.clientWidth !== this.plot?.width && this.redraw()).observe(this.surface);
  }

  reset() {
    this.dragged = null;
    for (const control of [this.search, ...Object.values(this.selects)]) control.value = "";
    [this.least.value, this.most.value] = [0, 1];
    this.filter();
  }

  /** Filters and exports cover the whole ledger, so the first use of one fetches the older rows. */
  async complete() {
    if (!this.isPart) return;
    fill(this.older, "Loading the older rows…");
    await (this.completing ??= this.reload(true).finally(() => ((this.completing = null), fill(this.older, "Show all"))));
  }

  narrow() {
    this.filter();
    reporting(() => this.complete())();
  }

  filter() {
    const words = this.search.value.toLowerCase();
    const chosen = Object.entries(this.selects).map(([key, select]) => [FILTERS[key][1], select.value]).filter(([, value]) => value);
    const [least, most] = [Number(this.least.value), Number(this.most.value || 1)];
    this.rows = this.all.filter((row) => row.risk >= least && row.risk <= most && chosen.every(([valueOf, value]) => valueOf(row) === value)
      && (this.dragged?.has(row.id) ?? true)
      && (!words || `${row.request} ${row.reason ?? ""} ${row.agent ?? ""}`.toLowerCase().includes(words)));
    fill(this.count, `${this.rows.length < this.all.length ? `${number(this.rows.length)} of ` : ""}${this.isPart ? "the newest " : ""}${plural(this.all.length, "row")}${this.dragged ? ", under your drag" : ""}`);
    this.list.show(this.rows);
    this.redraw();
  }

  redraw() {
    if (!this.surface.clientWidth || !this.rows) return;
    this.plot = layOut(this.rows, this.surface.clientWidth, innerHeight - 330);
    draw(this.plot, this.canvas, getComputedStyle(this.reading).color);
    this.pick(this.rows.find((row) => row.id === this.list.picked?.id));
  }

  pick(row) {
    const dot = row && this.plot.dots.find((one) => one.row === row);
    this.ring.hidden = !dot;
    this.list.reveal(row);
    if (!dot) return fill(this.reading, this.rows.length ? HINT : "No row fits these filters.");
    Object.assign(this.ring.style, { left: `${dot.x}px`, top: `${dot.y}px` });
    fill(this.reading, h("p.row", riskBadge(row.risk), clipped(row.request), h("button.small", { onclick: () => this.open(row) }, "Evidence")),
      h("p", visible([STANDINGS[row.standing], row.answer && `${standingAnswer(row) ? "" : "was "}${PAST[row.answer].toLowerCase()}`, row.agent, folderName(row.project), row.reason].filter(Boolean).join(" · "))));
  }

  open(row) {
    return openTrace({ id: row.id }, reporting(() => this.reload()));
  }

  async reload(isWhole = !this.isPart) {
    const seen = await newest();
    const rows = await loadRows({ newest: !isWhole && FIRST });
    // All the rows may have come meanwhile.
    if (!isWhole && !this.isPart) return this.reload();
    this.take(rows);
    [this.isPart, this.older.hidden] = [!isWhole, isWhole];
    [this.seen, this.news.hidden] = [seen, true];
    this.filter();
  }

  async lookForNews() {
    // The banner says when the daemon cannot be reached.
    this.news.hidden = (await newest().catch(() => this.seen)) === this.seen;
  }
}

export async function mapView(root, id) {
  fill(root, h("p.muted", "Loading the ledger…"));
  const seen = await newest();
  const rows = await loadRows({ newest: FIRST });
  if (!rows.length) return fill(root, empty("The ledger is empty", prose("Each answer will be a dot here. `decisis harvest` fills it from your agents' logs.")));
  const map = new JudgmentMap(rows, seen);
  fill(root, map.parts);
  map.filter();
  repeatWhileShown(root, REFRESH, () => map.lookForNews());
  if (!id) return;
  const find = () => map.all.find((one) => one.id === id) ?? map.all.find((one) => one.escalation === id);
  if (!find()) await map.complete();
  const row = find();
  if (row) map.pick(row);
  if (root.isConnected) map.open(row ?? { id });
}
