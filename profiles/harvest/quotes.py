"""Checks a quotation against the file that it came from."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from profiles.agents import readers
from profiles.harvest import memory
from profiles.harvest.events import Event, masked
from profiles.harvest.logs import Log, UnreadableFile, stamp_of


def source_holds(event: Event, quote: str) -> bool | None:
    """Whether the person's masked text there holds the quote, whatever its spacing. None if the source is gone."""
    try:
        texts = _texts(event.kind, event.agent, event.source, event.session, stamp_of(Path(event.source)))
    except (OSError, UnreadableFile):
        return None
    wanted = " ".join(quote.split())
    return None if texts is None else bool(wanted) and any(wanted in text for text in texts)


@lru_cache(maxsize=32)
def _texts(kind: str, agent: str, source: str, session: str, _stamp: str) -> list[str] | None:
    path = Path(source)
    if not path.is_file():
        return None
    if kind == "memory":
        return _evenly_spaced([memory.text_in(path)])
    reader = readers().get(agent)
    found = [one for one in reader.read(Log(path, only=session)) if one.id == session] if reader else []
    return _evenly_spaced(masked(typed.text) for one in found for typed in one.typed) if found else None


def _evenly_spaced(texts: Iterable[str]) -> list[str]:
    return [" ".join(text.split()) for text in texts]
