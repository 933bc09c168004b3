// The ledger's rows: loading them, listing any number of them, and saving them.

import { api } from "./api.js";
import { PAST, age, answerTag, clipped, fill, folderName, h, meetProjects, oneLine, riskBadge, standingAnswer } from "./dom.js";

const HEIGHT = 34;
const BY = { person: "you", retracted: "you", decisis: "auto" };
export const STANDINGS = {
  automatic: "Automatic", overruled: "Overruled", answered: "Answered", amended: "Amended", retracted: "Retracted",
  pending: "Pending", expired: "Expired", withdrawn: "Withdrawn",
};

export async function loadRows({ whole = false, newest } = {}) {
  const { columns, rows } = await api("GET", `rows?whole=${whole}${newest ? `&newest=${newest}` : ""}`);
  meetProjects(rows.map((values) => values[columns.indexOf("project")]));
  return rows.map((values) => {
    const row = {};
    columns.forEach((name, at) => (row[name] = values[at]));
    return row;
  });
}

/** Only the rows in sight are in the document. */
export class RowList {
  constructor(pick, open) {
    Object.assign(this, { pick, open, rows: [], picked: null });
    this.body = h(".body", { role: "rowgroup" });
    const head = h(".tr.th", { role: "row" }, ["Risk", "Answer", "By", "Request", "Project", "Age"].map((text) => h("span", { role: "columnheader" }, text)));
    this.element = h(".rows.panel", { role: "grid", tabindex: 0, "aria-label": "Ledger rows. Arrow keys move, and Enter shows the evidence.", onkeydown: (event) => this.press(event), onscroll: () => this.render() }, head, this.body);
  }

  show(rows) {
    this.rows = rows;
    this.body.style.height = `${rows.length * HEIGHT}px`;
    this.element.ariaRowCount = rows.length + 1;
    this.render();
  }

  reveal(row) {
    this.picked = row;
    const top = this.rows.indexOf(row) * HEIGHT;
    const { scrollTop, clientHeight } = this.element;
    // The headings cover one row.
    if (row && (top < scrollTop || top + 2 * HEIGHT > scrollTop + clientHeight)) this.element.scrollTop = top - clientHeight / 2;
    this.render();
  }

  press(event) {
    const step = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: 12, PageUp: -12 }[event.key];
    if (event.key === "Enter" && this.picked) this.open(this.picked);
    else if (step) this.pick(this.rows[Math.max(0, Math.min(this.rows.length - 1, this.rows.indexOf(this.picked) + step))]);
    else return;
    event.preventDefault();
  }

  render() {
    const first = Math.max(Math.floor(this.element.scrollTop / HEIGHT) - 5, 0);
    fill(this.body, this.rows.slice(first, first + Math.ceil(innerHeight / HEIGHT) + 10).map((row, at) => {
      const answer = answerTag(standingAnswer(row), PAST[standingAnswer(row)] ?? STANDINGS[row.standing]);
      const request = h("span.row", row.standing === "amended" && h("span.tag", "amended"), clipped(row.request));
      const cells = [riskBadge(row.risk), answer, BY[row.by] ?? "", request, h("span", { title: oneLine(row.project) }, folderName(row.project)), age(row.at * 1000)];
      const isPicked = row === this.picked;
      return h(".tr", {
        role: "row", id: isPicked && "picked-row", "aria-rowindex": first + at + 2, "aria-selected": String(isPicked),
        style: { top: `${(first + at) * HEIGHT}px` }, onclick: () => (isPicked ? this.open(row) : this.pick(row)),
      }, cells.map((cell) => h("span", { role: "gridcell" }, cell)));
    }));
    this.element.setAttribute("aria-activedescendant", this.picked ? "picked-row" : "");
  }
}

/** A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. */
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(/^(?=\s*[=+\-@＝＋－＠]|[\t\r\n])/, "'").replaceAll('"', '""')}"`;
}

export function save(name, type, text) {
  const url = URL.createObjectURL(new Blob([text], { type }));
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

export async function saveRows(shown, format) {
  const ids = new Set(shown.map((row) => row.id));
  const rows = (await loadRows({ whole: true })).filter((row) => ids.has(row.id)).map((row) => ({ ...row, at: new Date(row.at * 1000).toISOString() }));
  if (format === "jsonl") return save("decisis-rows.jsonl", "application/jsonl", rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  const lines = [Object.keys(rows[0] ?? {}), ...rows.map((row) => Object.values(row).map(cell))];
  save("decisis-rows.csv", "text/csv", `\ufeff${lines.map((line) => `${line.join(",")}\r\n`).join("")}`);
}
