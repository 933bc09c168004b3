"""The files in which people write down rules for their agents."""

import re
from collections.abc import Iterator
from pathlib import Path

from profiles.agents import agent_files
from profiles.harvest.events import LONGEST_TEXT, Event, event_id
from profiles.harvest.logs import Places, UnreadableFile, files_in, open_text
from profiles.harvest.signals import KEEP_FROM, scored
from profiles.harvest.typed import without_own_output
from resolver.masking import mask

NAME = "memory"
_LARGEST = 1024 * 1024
AGENTS = tuple(name for name, files in agent_files().items() if files.memory or files.project_memory)
_NOT_PROSE = re.compile(r"\A---\n.*?\n---\n|<!--.*?-->|^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.DOTALL | re.MULTILINE)
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(?:\[[ x]\] )?")
_HEADING = re.compile(r"#{1,6}\s+")


def find(places: Places) -> Iterator[tuple[str, Path, str | None]]:
    """Each file with its agent and project. A repository that was only cloned holds other people's rules."""
    for agent, files in agent_files().items():
        if files.memory:
            yield from ((agent, path, None) for path in files.memory(places))
    for folder in (places.home, *places.projects):
        project = None if folder == places.home else str(folder)
        for agent, files in agent_files().items():
            try:
                yield from ((agent, path, project) for path in files_in([folder], *files.project_memory))
            except OSError:
                continue


def text_in(path: Path) -> str:
    """Masked, and without what Decisis wrote there."""
    if path.stat().st_size > _LARGEST:
        raise UnreadableFile("it is over 1 MB, which nobody wrote by hand")
    with open_text(path) as file:
        return mask(without_own_output(file.read().replace("\r\n", "\n")))


def read(agent: str, path: Path, project: str | None) -> Iterator[Event]:
    at = path.stat().st_mtime
    for heading, text in _statements(_NOT_PROSE.sub("\n\n", text_in(path))):
        said = text[:LONGEST_TEXT]
        # One word is an import or a label.
        if (" " in said or not said.isascii()) and any(map(str.isalpha, said)):
            signals, score = scored(said)
            # Writing a rule down is signal enough.
            score = max(score, KEEP_FROM)
            yield Event(
                event_id(NAME, said), "memory", agent, "", project, at, str(path), heading, said, signals, score
            )


def _statements(text: str) -> Iterator[tuple[str, str]]:
    heading, lines = "", list[str]()
    for line in [*text.split("\n"), ""]:
        bullet, title = _BULLET.match(line), _HEADING.match(line)
        if lines and (bullet or title or not line.strip()):
            yield heading, "\n".join(lines).strip()
            lines = []
        if title:
            heading = line[title.end() :].strip()[:LONGEST_TEXT]
        elif line.strip():
            lines.append(line[bullet.end() :] if bullet else line)
