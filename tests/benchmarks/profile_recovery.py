"""Planted rules recovered, and rules invented, on generated histories.

usage: python -m tests.benchmarks.profile_recovery [MODEL]

With a model on the Ollama at OLLAMA_HOST, it also distils the typed corrections through it.
"""

import sys
import tempfile
from pathlib import Path

from ledger.history import HistoryRow
from profiles.building import build
from profiles.patterns import patterns
from profiles.phrasing import claims_from
from profiles.sources import Sources
from profiles.store import Store
from profiles.words import holds_quote
from resolver.assess import Assessor
from resolver.types.facts import Machine, NoFacts
from service.base.config import ModelSettings
from service.model.queue import usable_model
from service.tasks.profile import untracked
from tests.support import planted

ASSESSOR = Assessor(Machine("/home/dev", NoFacts()))
PEOPLE = 30


def from_ledgers(slips):
    recovered = sides = 0
    invented = []
    for seed in range(PEOPLE):
        sources = Sources({row["id"]: HistoryRow(**row) for row in planted.history(seed, slips)}, {}, ASSESSOR)
        found = planted.recovery(list(claims_from(patterns(sources.observations))), sources.observations)
        recovered, sides, invented = recovered + found[0], sides + found[1], invented + found[2]
    print(f"Ledger, {slips:.0%} slips: {recovered} of {sides} recovered, {len(invented)} invented")
    for claim in invented:
        print(f"  invented: {claim.do} [{claim.label}]")


def from_words(model):
    events = {event.id: event for event in planted.events()}
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder) / "profile.md")
        built = build(store, Sources({}, events, ASSESSOR), model, untracked)
        claims = list(store.load().values())
    false = sum(not holds_quote(events[one.source[6:]].said, one.quote) for claim in claims for one in claim.evidence)
    print(f"Words, {model.name if model else 'no model'}: {built.dropped} dropped, {false} false quotations")
    for claim in claims:
        kind = next((f"planted ({mark})" for mark in planted.SAID if mark in claim.do.lower()), "decoy")
        print(f"  {kind}: {claim.do} [{claim.label}]")


if __name__ == "__main__":
    if sys.argv[1:]:
        from_words(usable_model(ModelSettings(timeout=600), sys.argv[1]))
    else:
        from_ledgers(0)
        from_ledgers(0.03)
        from_words(None)
