"""Reads the agents' logs and the person's memory files. The profile needs only what is named here."""

from profiles.harvest.events import Event
from profiles.harvest.evidence import read_events
from profiles.harvest.quotes import source_holds

__all__ = ["Event", "read_events", "source_holds"]
