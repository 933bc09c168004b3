// The choice of how far Always goes. Its words are always on the card, so ticking the box moves nothing.

import { fill, h, prose } from "./dom.js";

const WHAT = { exact: "this exact request", kind: "its whole kind" };
const WHERE = { session: "for this session", hour: "for an hour", project: "in this project", everywhere: "everywhere" };

export class ReachChoice {
  /** `changed` is called when an answer would come to mean something else. */
  constructor(offer, changed) {
    const menu = (label, names, choices, chosen) => h("select", { "aria-label": label, onchange: () => (this.describe(), changed()) },
      Object.keys(choices).map((value) => h("option", { value, selected: value === chosen }, names[value])));
    this.offer = offer;
    this.box = h("input", { type: "checkbox" });
    this.what = menu("For which requests", WHAT, offer.what, offer.default.what);
    this.where = menu("Where and how long", WHERE, offer.where, offer.default.where);
    this.words = h("p.muted");
    this.element = h(".reach", h(".controls", h("label", this.box, "Always"), this.what, this.where), this.words);
    this.describe();
  }

  describe() {
    fill(this.words, prose(`Always would answer ${this.offer.what[this.what.value]}, ${this.offer.where[this.where.value]}.`));
  }

  /** The fields of an answer. Taking over is never done for the person, so it has no reach. */
  fieldsFor(answer) {
    if (!this.box.checked) return {};
    return { always: true, reach: answer === "takeover" ? null : { what: this.what.value, where: this.where.value } };
  }
}
