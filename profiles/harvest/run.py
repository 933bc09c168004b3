"""One harvest: finds what has changed, reads it, and keeps what it holds."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ledger.history import ReplayRow
from profiles.agents import readers
from profiles.agents.common import LogReader
from profiles.harvest import memory
from profiles.harvest.answers import Locate, digest_of, id_of, row_of
from profiles.harvest.bookmarks import Bookmark
from profiles.harvest.events import Event, is_scripted, storable, typed_events
from profiles.harvest.evidence import CallTally, EvidenceStore, unnamed
from profiles.harvest.last_week import Week, last_week
from profiles.harvest.logs import MALFORMED, Log, Places, UnreadableFile, is_within, stamp_of
from profiles.harvest.refusals import Aftermath, aftermath
from profiles.harvest.runs import masked_json, request_of
from profiles.harvest.session import Decision, LoggedCall, Session
from profiles.harvest.typed import echoes_decisis
from resolver.masking import mask

if TYPE_CHECKING:
    from profiles.harvest.record import Given, LedgerView

# Raised when the readers learn something new, so that every log is read again.
READERS_VERSION = 3
_BATCH = 1000
_SECONDS_BETWEEN_COMMITS = 2
_LONGEST_EXAMPLE = 200
_EXAMPLES = 5
# Aider's logs lie in the projects, which the other agents' logs name.
_LAST = "aider"
# Noted once the refusals that an earlier release took have been read in their context.
_REFUSALS_READ = "refusals read"
_HOUR = 3600


@dataclass
class HarvestFigures:
    """What one agent's logs gave in this run."""

    files: int = 0
    unchanged: int = 0
    approvals: int = 0
    refusals: int = 0
    events: int = 0
    signals: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    bad_rows: int = 0
    # The reason, by path.
    unreadable: dict[str, str] = field(default_factory=dict)
    # The first few precedents, masked.
    examples: list[str] = field(default_factory=list)


class Changed(NamedTuple):
    """A log that is new, or has changed since it was last read."""

    reader: LogReader
    path: Path
    stamp: str


Progress = Callable[[Sequence[Changed]], Iterable[Changed]]


class Harvest:
    """One pass over the agents' logs and memory files."""

    def __init__(
        self, places: Places, evidence: EvidenceStore, record: Callable[[], "LedgerView"], locate: Locate
    ) -> None:
        self.report: dict[str, HarvestFigures] = defaultdict(HarvestFigures)
        self._places, self._evidence, self._open, self._locate = places, evidence, record, cache(locate)
        self._barred_sources, self._barred_projects = evidence.forgotten("source"), evidence.forgotten("project")
        self._known, self._found = evidence.files(), set[Path]()
        self._rows: list[ReplayRow] = []
        # The precedents met so far that the ledger holds, or is about to.
        self._ids: set[str] = set()
        self._refusals: dict[str, Aftermath] = {}
        self._quoted, self._place = lru_cache(maxsize=20_000)(masked_json), cache(self._place_of)
        self._began = self._committed = time.time()

    @cached_property
    def _ledger(self) -> "LedgerView":
        """The ledger, opened on first use: that takes longer than a whole run with nothing new."""
        return self._open()

    def run(self, progress: Progress = iter) -> dict[str, HarvestFigures]:
        wanted = [reader for name, reader in readers().items() if name not in self._barred_sources]
        for is_last in (False, True):
            places = self._with_projects()
            changed = [
                one for reader in wanted if (reader.name == _LAST) == is_last for one in self._changed(reader, places)
            ]
            for one in progress(changed) if changed else ():
                self._read(one)
        if memory.NAME not in self._barred_sources:
            self._read_memory()
        self._commit()
        if self._refusals or (self._known and not self._evidence.is_settled(_REFUSALS_READ)):
            self._ledger.read_refusals(self._refusals, self._evidence.commonest, self._locate)
        self._evidence.settle(_REFUSALS_READ, None)
        self._evidence.drop_old_calls()
        self._evidence.commit()
        for figures in self.report.values():
            figures.dropped = +figures.dropped
        return dict(sorted(self.report.items()))

    def last_week(self, progress: Progress = iter) -> Week:
        """Reads the logs again for their last week of calls, and keeps nothing."""
        self._known, places = {}, self._with_projects()
        wanted = [reader for name, reader in readers().items() if name not in self._barred_sources]
        logs = [one for reader in wanted for one in self._changed(reader, places)]

        def sessions() -> Iterator[tuple[str, Session]]:
            for reader, path, _ in progress(logs):
                # The harvest itself names the logs that cannot be read.
                with suppress(UnreadableFile, OSError, *MALFORMED):
                    yield from ((reader.name, session) for session in reader.read(Log(path, {})))

        def place_of(session: Session, call: LoggedCall) -> dict[str, str] | None:
            is_barred = self._is_barred(session.folder) or self._is_barred(call.cwd)
            return None if is_barred else self._place(session.folder, call.cwd)

        return last_week(sessions(), place_of, self._began)

    def _with_projects(self) -> Places:
        named = {*map(Path, self._evidence.projects()), *self._places.projects}
        return replace(self._places, projects=sorted(path for path in named if path.is_absolute()))

    def _changed(self, reader: LogReader, places: Places) -> list[Changed]:
        """Oldest first, so that an answer is credited to its own session and not to a fork."""
        found = []
        try:
            for path in reader.find(places):
                if stamp := self._new_stamp(reader.name, path):
                    found.append((path.stat().st_mtime, Changed(reader, path, stamp)))
        except OSError as error:
            self.report[reader.name].unreadable[str(error.filename)] = str(error.strerror)
        return [one for _, one in sorted(found, key=lambda pair: pair[0])]

    def _new_stamp(self, name: str, path: Path) -> str | None:
        """None for a file that need not be read. Opening a pipe could block for ever."""
        with suppress(OSError):
            if not path.is_file() or (real := path.resolve()) in self._found:
                return None
            self._found.add(real)
            stamp, figures = f"{READERS_VERSION} {stamp_of(path)}", self.report[name]
            source = _name_of(path)
            known, fault = self._known.get(source) or self._known.get(unnamed(source)) or ("", None)
            figures.files += 1
            if known != stamp:
                return stamp
            figures.unchanged += 1
            if fault:
                figures.unreadable[source] = fault
        return None

    def _read(self, changed: Changed) -> None:
        agent, source, stamp, fault = changed.reader.name, _name_of(changed.path), changed.stamp, None
        seen = self._evidence.session_stamps(source)
        log = Log(changed.path, {id: was.removeprefix(f"{READERS_VERSION} ") for id, was in seen.items()})
        is_kept = is_barred = False
        try:
            for session in self._sessions(changed.reader, source, log):
                if session.now >= self._began:
                    self._ledger.refresh()
                if self._is_barred(session.folder):
                    self.report[agent].dropped["sessions in forgotten projects"] += 1
                    is_barred = True
                else:
                    self._take(agent, source, session, log)
                    is_kept = True
        except UnreadableFile as error:
            fault, stamp = str(error), "" if error.may_pass else stamp
        except OSError as error:
            fault, stamp = error.strerror or type(error).__name__, ""
        except MALFORMED as error:
            fault = f"its format is unknown ({type(error).__name__})"
        self.report[agent].bad_rows += log.bad_rows
        if fault:
            self.report[agent].unreadable[source] = fault
        if is_kept or not is_barred:
            self._evidence.note_file(source, "log", agent, stamp, fault)
        else:
            self._evidence.note_barred(source, stamp)
        if len(self._rows) >= _BATCH or time.time() - self._committed > _SECONDS_BETWEEN_COMMITS:
            self._commit()

    def _sessions(self, reader: LogReader, source: str, log: Log) -> Iterable[Session]:
        """Reads on from the log's bookmark, unless what is new could change how the rest is read."""
        bookmark, (stamp, _) = self._evidence.take_bookmark(source), self._known.get(source, ("", None))
        if bookmark and stamp.startswith(f"{READERS_VERSION} ") and bookmark.fits(log.path):
            log.bookmark = bookmark
            session, *others = reader.read(log)
            is_same = not others and session.id == bookmark.session
            if is_same and not is_scripted(session, self._evidence.event_ids(source, storable(session.id))):
                return [session]
            log.bookmark, log.bad_rows = None, 0
        return reader.read(log)

    def _take(self, agent: str, source: str, session: Session, log: Log) -> None:
        bookmark = Bookmark.of(session, log.path, log.end)
        figures, session.id = self.report[agent], storable(session.id)
        project = self._place(session.folder, session.folder).get("project")
        outcomes = session.outcomes()
        calls = [*(call for call, _ in outcomes), *(one.call for one in session.decisions)]
        given = self._ledger.given_in(agent, session.id, calls)
        ids = [id_of(agent, session, one) for one in session.decisions]
        self._ids |= self._ledger.known(ids)
        for id, decision in zip(ids, session.decisions, strict=True):
            with log.row():
                self._take_decision(agent, session, id, decision, given)
        if not session.typed_before and is_scripted(session):
            session.dropped["prompts of automated runs"] += len(session.typed)
            bookmark = None
        else:
            for event in typed_events(session, agent, project, source):
                self._take_event(figures, event)
        counted = self._evidence.calls_of(source, session.id) if log.bookmark else ()
        tallies = self._tallies(session, log.bookmark.uncounted(outcomes) if log.bookmark else outcomes, given, counted)
        stamp = f"{READERS_VERSION} {session.stamp}"
        self._evidence.note_session(source, session.id, agent, project, stamp, tallies)
        if bookmark and self._may_keep(bookmark):
            self._evidence.note_bookmark(source, bookmark)
        figures.dropped += session.dropped
        if len(self._rows) >= _BATCH:
            self._commit()

    def _may_keep(self, bookmark: Bookmark) -> bool:
        """Whether it names no secret and no forgotten project."""
        pause = bookmark.pause
        texts = filter(None, (pause.cwd, pause.folder, pause.branch))
        return not self._is_barred(pause.cwd) and all(mask(storable(text)) == text for text in texts)

    def _take_decision(self, agent: str, session: Session, id: str, decision: Decision, given: "Given") -> None:
        figures, call, answer = self.report[agent], decision.call, decision.answer
        digest = digest_of(agent, decision)
        is_approval = answer.answer == "approve"
        if self._is_barred(call.cwd):
            figures.dropped["answers in forgotten projects"] += 1
        elif id in self._ids or self._is_known(self._evidence.precedent_for(digest)):
            figures.dropped["answers already known"] += 1
        elif session.id in self._ledger.editor_sessions:
            figures.dropped["answers given through an editor"] += 1
        elif echoes_decisis(answer.reason or "") or given.holds(call, decision.at, is_approval=is_approval):
            figures.dropped["answers that Decisis gave"] += 1
            # The person's reason was given to Decisis, which has it.
            session.typed = [one for one in session.typed if one.text != answer.reason]
        else:
            row = row_of(agent, session, decision, self._place(session.folder, call.cwd), time.time())
            self._rows.append(row)
            self._ids.add(id)
            figures.approvals += is_approval
            figures.refusals += not is_approval
            if len(figures.examples) < _EXAMPLES:
                figures.examples.append(f"{answer.answer}: {mask(row.headline)[:_LONGEST_EXAMPLE]}")
        if id in self._ids:
            self._evidence.settle(digest, id)
            if not is_approval:
                self._refusals[id] = aftermath(session, decision)

    def _is_known(self, id: str | None) -> bool:
        return id is not None and (id in self._ids or bool(self._ledger.known([id])))

    def _take_event(self, figures: HarvestFigures, event: Event) -> None:
        if is_new := self._evidence.add_event(event):
            figures.events += 1
            figures.signals.update(event.signals)
        elif is_new is False:
            figures.dropped["copies of a message"] += 1

    def _tallies(
        self,
        session: Session,
        outcomes: Iterable[tuple[LoggedCall, bool]],
        given: "Given",
        counted: Iterable[CallTally],
    ) -> Iterable[CallTally]:
        """One for each call and hour."""
        found = {(one.project, one.request, one.at // _HOUR): one for one in counted}
        for call, has_run in outcomes:
            if self._is_barred(call.cwd) or (has_run and given.holds(call, call.at, is_approval=True)):
                continue
            project = self._place(session.folder, call.cwd).get("project")
            if project and (request := request_of(call, self._quoted)):
                key = project, request, call.at // _HOUR
                _, _, runs, refusals, at = found.get(key) or (project, request, 0, 0, 0.0)
                found[key] = CallTally(project, request, runs + has_run, refusals + (not has_run), max(at, call.at))
        return found.values()

    def _place_of(self, began_in: str | None, cwd: str | None) -> dict[str, str]:
        """Outside a repository, or once it is deleted, the project is where the session began."""
        if not cwd:
            return {}
        cwd = storable(cwd)
        found = {name: value for name, value in self._locate(cwd).items() if name in ("project", "repo")}
        root = storable(began_in) if began_in and is_within(cwd, began_in) else cwd
        return {"cwd": cwd} | (found or ({} if self._places.home.is_relative_to(root) else {"project": root}))

    def _is_barred(self, folder: str | None) -> bool:
        if not (folder and self._barred_projects):
            return False
        paths = folder, self._locate(storable(folder)).get("repo")
        return any(is_within(path, barred) for barred in self._barred_projects for path in paths)

    def _read_memory(self) -> None:
        self._evidence.drop_missing_memory()
        for agent, path, project in memory.find(self._with_projects()):
            if agent in self._barred_sources or self._is_barred(str(path.parent)):
                continue
            if not (stamp := self._new_stamp(memory.NAME, path)):
                continue
            source, figures = _name_of(path), self.report[memory.NAME]
            try:
                events = [replace(event, source=source) for event in memory.read(agent, path, project)]
            except (UnreadableFile, OSError) as error:
                figures.unreadable[source] = getattr(error, "strerror", None) or str(error)
                continue
            self._evidence.keep_only(source, {event.id: event.said for event in reversed(events)})
            for event in events:
                self._take_event(figures, event)
            self._evidence.note_file(source, "memory", agent, stamp, None)

    def _commit(self) -> None:
        """Saves the ledger before the evidence, so that a log that is read again after a crash adds nothing twice."""
        if self._rows:
            self._ledger.add(self._rows, time.time())
        self._evidence.commit()
        self._rows, self._committed = [], time.time()


def _name_of(path: Path) -> str:
    return storable(str(path))
