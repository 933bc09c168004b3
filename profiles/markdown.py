"""Accepted rules as sections of profile.md. The person may edit, add or delete one, and the rest is theirs alone."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from profiles.claims import Claim, Evidence, Tier, claim_id
from profiles.words import holds_quote, one_line

_SECTION = re.compile(
    r"^#{2,4} +(?P<title>[^\n]*?)(?: *<!-- *(?P<id>[\w-]+) *-->)?[ \t]*\n+"
    r"(?P<parts>[-*] \*\*Do:\*\*.*\n?(?:(?:[-*] \*\*(?:Because|Not when|Evidence):\*\*|  +\S).*\n?)*)",
    re.MULTILINE,
)
_PART = re.compile(r"^[-*] \*\*([\w ]+):\*\*(.*(?:\n  +\S.*)*)", re.MULTILINE)
_BOUNDARY = "Boundary: "
_TIERS: tuple[Tier, ...] = ("observed", "endorsed", "inferred", "stated")
_QUOTE_SHOWN = 160


class Section(NamedTuple):
    id: str
    title: str
    parts: dict[str, str]

    def onto(self, stored: Claim | None) -> Claim:
        """The section's words, with the stored evidence."""
        words = {"do": "Do", "because": "Because", "not_when": "Not when"}
        claim = (stored or Claim(id=self.id, do="")).model_copy(
            update={field: self.parts.get(label, "") for field, label in words.items()}
        )
        claim.title, claim.boundary = self.title.removeprefix(_BOUNDARY), self.title.startswith(_BOUNDARY)
        line = self.parts.get("Evidence", "")
        label, quote = line.partition("]")[0], re.search(r'"(.+?)…?"(?: \([\d-]*\))?$', line)
        claim.status, claim.tentative = "accepted", "tentative" in label
        tier = next((tier for tier in _TIERS if tier in label), "stated")
        if quote and not any(holds_quote(_inert(one.quote), quote[1]) for one in claim.evidence):
            claim.evidence = [*claim.evidence, Evidence(quote=quote[1], tier=tier)]
        elif not claim.evidence and tier != "stated":
            claim.evidence = [Evidence(quote="", tier=tier)]
        return claim


def _id_of(found: re.Match[str]) -> str:
    return found["id"] or claim_id("hand", one_line(found["title"]), one_line(found["parts"].partition("\n")[0]))


def sections(text: str) -> Iterator[Section]:
    for found in _SECTION.finditer(text):
        parts = {label: one_line(words) for label, words in _PART.findall(found["parts"])}
        yield Section(_id_of(found), one_line(found["title"]), parts)


def without_sections(text: str) -> str:
    return _SECTION.sub("\n", text)


def _inert(text: str) -> str:
    """An agent's words must not open a comment, which would hide the rest of the file."""
    return one_line(text).replace("<!--", "< !--").replace("-->", "-- >")


def section_of(claim: Claim) -> str:
    evidence = f"[{claim.label}]"
    if shown := max(claim.evidence, key=lambda one: (not one.source, one.date), default=None):
        quote = _inert(shown.quote)
        evidence += f' "{quote[:_QUOTE_SHOWN]}{"…" * (len(quote) > _QUOTE_SHOWN)}"' * bool(quote)
        evidence += f" ({shown.date})" * bool(shown.date)
    parts = {"Do": claim.do, "Because": claim.because, "Not when": claim.not_when}
    title = _inert(claim.title or " ".join(claim.do.split()[:8]).rstrip(".,:;"))
    lines = [f"### {_BOUNDARY * claim.boundary}{title} <!-- {claim.id} -->"]
    lines += [f"- **{label}:** {_inert(words)}".rstrip() for label, words in parts.items()]
    return "\n".join([*lines, f"- **Evidence:** {evidence}", ""])


def with_sections(text: str, before: Mapping[str, Claim], after: Mapping[str, Claim]) -> str:
    """Rewrites only the sections whose rules changed, and appends the new ones."""
    missing = {id: claim for id, claim in after.items() if claim.status == "accepted"}

    def rewritten(found: re.Match[str]) -> str:
        claim = missing.pop(id := _id_of(found), None)
        if claim is None:
            return ""
        return found[0] if id in before and section_of(before[id]) == section_of(claim) else section_of(claim)

    text = _SECTION.sub(rewritten, text)
    added = "\n".join(map(section_of, missing.values()))
    return (f"{text.rstrip()}\n\n" if text.strip() else "") + added if added else text
