"""config.toml: reading it, noticing changes, and editing it."""

import re
import shlex
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import time
from functools import cached_property
from pathlib import Path
from threading import Lock
from time import time as now
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from profiles.settling import SETTLING_SECONDS, Clock, has_settled
from profiles.text import NOT_TEXT, text_of
from resolver.assess import OWN_KEYS, OwnRules, RuleError
from resolver.types.action import Category
from resolver.types.policy import Mode, Policy
from resolver.types.validation import describe, line_of
from service.base.errors import ConfigError
from service.base.home import DEFAULT_PORT, write_privately

DEFAULT_MODEL = "granite3.3:2b"
# Kept for whoever has been using it.
FORMER_DEFAULT_MODEL = "qwen3:4b-instruct-2507-q4_K_M"
DEFAULT_EMBEDDING = "all-minilm"
DEFAULT_CONFIG = Path(__file__).with_name("default_config.toml")
BAR_NAMES = ("default", "risky", *get_args(Category))
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_DEFAULTS = Policy()
_ENTRY = re.compile(r"^[ \t]*\[\[(?:rule|boundary)\]\].*\n(?:(?![ \t]*\[).*\n?)*", re.MULTILINE)
_DECIDING = ("mode", "bars", "checks", "model", "rule", "boundary", "exempt")


def seconds_in(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value == "never":
        return None
    if duration := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd]?)", value.strip()):
        return float(duration[1]) * _UNITS[duration[2]]
    raise ValueError('must be a time such as "90s", "10m", "12h" or "7d", or "never"')


def _known_bars(bars: dict[str, float]) -> dict[str, float]:
    if unknown := sorted(bars.keys() - set(BAR_NAMES)):
        raise ValueError(f"there is no category {unknown[0]!r}; choose from {', '.join(BAR_NAMES)}")
    return bars


Seconds = Annotated[float, Field(gt=0, lt=1e9), BeforeValidator(seconds_in)]
SecondsOrNever = Annotated[Annotated[float, Field(gt=0, lt=1e9)] | None, BeforeValidator(seconds_in)]
Bar = Annotated[float, Field(ge=0.5, le=1)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)


class ModelSettings(_Section):
    """`[model]`: the local model."""

    name: str | None = Field(default=None, min_length=1)
    embedding: str | None = Field(default=None, min_length=1)
    host: str | None = None
    allow_remote: bool = False
    timeout: Seconds = 20
    context: int = Field(default=4096, ge=1024)
    see_settled: bool = False


class PendingSettings(_Section):
    """`[pending]`: reminders and expiry."""

    remind_after: SecondsOrNever = 600
    expire_after: SecondsOrNever = 86_400


class CheckSettings(_Section):
    """`[checks]`: spot checks and brakes."""

    spot_rate: float = Field(default=_DEFAULTS.spot_rate, ge=0, le=1)
    seed: int = 0
    borderline_run: int = Field(default=_DEFAULTS.borderline_run, ge=0)
    repeated_failure: int = Field(default=_DEFAULTS.repeated_failure, ge=0)
    careful_for: Seconds = _DEFAULTS.careful_seconds
    wary_for: Annotated[float, Field(ge=0, lt=1e9), BeforeValidator(seconds_in)] = _DEFAULTS.wary_seconds
    careful_answers: int = Field(default=_DEFAULTS.careful_answers, ge=0)


class AgentSettings(_Section):
    """`[agents]`: how long a hook holds its agent."""

    hold: Annotated[float, Field(ge=0, lt=1e9), BeforeValidator(seconds_in)] = 15
    unattended: Literal["wait", "defer"] = "wait"
    # Some agents count a hook's time-out in 32 bits of milliseconds.
    wait_for: Annotated[Seconds, Field(le=7 * 86_400)] = 8 * 3600
    away_when_locked: bool = True
    stuck_after: int | None = Field(default=None, ge=0)


def _hours(value: object) -> object:
    found = re.fullmatch(r"(\d\d?):(\d\d) ?- ?(\d\d?):(\d\d)", value) if isinstance(value, str) else None
    if not found:
        raise ValueError('must be like "22:00-07:00"')
    return time(int(found[1]), int(found[2])), time(int(found[3]), int(found[4]))


def _words(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


class NotificationSettings(_Section):
    """`[notifications]`: how and when the person is woken."""

    quiet_hours: Annotated[tuple[time, time] | None, BeforeValidator(_hours)] = None
    group_after: int = Field(default=3, ge=0, le=100)
    command: Annotated[list[str], BeforeValidator(_words)] = []
    phone: Literal["off", "minimal", "summary", "whole"] = "off"
    phone_approves_hard_rules: bool = False


class ProfileSettings(_Section):
    """`[profile]`: what agents may read of the profile."""

    agents_may_query: bool = False
    agents_may_read_evidence: bool = False


class BackupSettings(_Section):
    """`[backups]`: copies of the ledger."""

    every: SecondsOrNever = 86_400
    keep: int = Field(default=7, ge=1)

    @property
    def chosen_keep(self) -> int | None:
        """None unless the person set it: only the default gives way for large backups."""
        return self.keep if "keep" in self.model_fields_set else None


class RetentionSettings(_Section):
    """`[retention]`: how long the ledger keeps what is not the person's own answer."""

    compact_after: SecondsOrNever = 7 * 86_400
    compact_notable_after: SecondsOrNever = 90 * 86_400
    compact_earlier: bool = False
    drop_words_after: SecondsOrNever = 30 * 86_400


class HarvestSettings(_Section):
    """`[harvest]`: reading agents' logs in the background."""

    automatic: bool = False
    every: SecondsOrNever = 6 * 3600
    files: list[str] = []


class Settings(_Section):
    """Every key of config.toml but the person's own risk rules. default_config.toml explains each."""

    mode: Mode = "auto"
    port: int = Field(default=DEFAULT_PORT, ge=0, le=65_535)
    bars: Annotated[dict[str, Bar], AfterValidator(_known_bars)] = {}
    model: ModelSettings = ModelSettings()
    pending: PendingSettings = PendingSettings()
    checks: CheckSettings = CheckSettings()
    agents: AgentSettings = AgentSettings()
    notifications: NotificationSettings = NotificationSettings()
    profile: ProfileSettings = ProfileSettings()
    backups: BackupSettings = BackupSettings()
    retention: RetentionSettings = RetentionSettings()
    harvest: HarvestSettings = HarvestSettings()

    @cached_property
    def policy(self) -> Policy:
        return Policy(
            mode=self.mode,
            default_bar=self.bars.get("default", _DEFAULTS.default_bar),
            risky_bar=self.bars.get("risky", _DEFAULTS.risky_bar),
            category_bars={name: bar for name, bar in self.bars.items() if name not in ("default", "risky")},
            spot_rate=self.checks.spot_rate,
            model_sees_settled=self.model.see_settled,
            borderline_run=self.checks.borderline_run,
            repeated_failure=self.checks.repeated_failure,
            careful_seconds=self.checks.careful_for,
            wary_seconds=self.checks.wary_for,
            careful_answers=self.checks.careful_answers,
        )

    def policy_with(self, bars: Mapping[str, float | None]) -> Policy:
        """The bars as they would be after these changes. None unsets one."""
        try:
            return Settings(bars={name: bar for name, bar in {**self.bars, **bars}.items() if bar is not None}).policy
        except ValidationError as error:
            raise ConfigError(f"{describe(error.errors())}.") from error


@dataclass(frozen=True)
class Config:
    """An immutable snapshot of config.toml."""

    settings: Settings
    own_rules: OwnRules
    # Why the file cannot be used just now. The other fields are then those of the last good reading.
    fault: str | None = None


def parse_config(text: str, source: str) -> Config:
    try:
        table = tomllib.loads(text)
        settings = Settings.model_validate({key: value for key, value in table.items() if key not in OWN_KEYS})
        return Config(settings, OwnRules.parse(text, source))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{source} is not valid TOML: {error}.") from error
    except RecursionError as error:
        raise ConfigError(f"{source} is nested too deeply.") from error
    except ValidationError as error:
        first = error.errors()[0]
        raise ConfigError(f"{source}{line_of(first['loc'], text)}: {describe([first])}.") from error
    except RuleError as error:
        raise ConfigError(str(error)) from error


def text_of_config(path: Path) -> str | None:
    try:
        # Read for every blocker, and a text file's layers would treble the time.
        with path.open("rb", buffering=0) as file:
            return text_of(file.read()).replace("\r\n", "\n").replace("\r", "\n")
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise ConfigError(f"{path} cannot be read: {getattr(error, 'strerror', NOT_TEXT)}.") from error


def load_config(path: Path) -> Config:
    return parse_config(text_of_config(path) or "", str(path))


def _keys(value: object, path: tuple[object, ...] = ()) -> Iterator[tuple[tuple[object, ...], object]]:
    """Each value by its place in the tables."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _keys(inner, (*path, key))
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield from _keys(dict(enumerate(value)), path)
    else:
        yield path, value


def _may_be_cut_short(before: str, after: str) -> bool:
    """Whether a valid text could be only the start of what is being saved, and looser for it."""
    if not after.strip():
        return bool(tomllib.loads(before))
    old, new = ({k: v for k, v in _keys(tomllib.loads(text)) if k[0] in _DECIDING} for text in (before, after))
    # Losing a 0 or a false can only tighten.
    has_lost = any(value and key not in new and (key, value) != (("mode",), "auto") for key, value in old.items())
    return has_lost or (old != new and before.startswith(after))


class ConfigFile:
    """The one owner of the config. While the file is broken or half saved, it keeps the last good one and says so."""

    def __init__(self, path: Path, clock: Clock = now) -> None:
        self._path, self._clock = path, clock
        # The event loop and the engine both read it, and an older reading must not replace a newer one.
        self._lock = Lock()
        self._text = text_of_config(path) or ""
        self.current = parse_config(self._text, str(path))

    def read(self, *, is_whole: bool = False) -> Config:
        """Reads the file, and publishes it as `current`. `is_whole` is for a caller that has just written it."""
        with self._lock:
            try:
                if (text := text_of_config(self._path) or "") != self._text:
                    config = parse_config(text, str(self._path))
                    if (
                        not is_whole
                        and _may_be_cut_short(self._text, text)
                        and not has_settled(self._path, self._clock)
                    ):
                        raise ConfigError(
                            f"{self._path} has lost settings, and may be half saved. "
                            f"The change counts once it has stood for {SETTLING_SECONDS} seconds."
                        )
                    self.current, self._text = config, text
                elif self.current.fault:
                    self.current = replace(self.current, fault=None)
            except ConfigError as error:
                self.current = replace(self.current, fault=str(error))
            return self.current


def change_setting(path: Path, name: str, value: Any) -> None:
    change_settings(path, {name: value})


def change_settings(path: Path, changes: Mapping[str, Any]) -> None:
    """Sets each `key` or `section.key`, or unsets it for None, and keeps the rest of the file as it was written."""
    import tomlkit

    text = text_of_config(path) or DEFAULT_CONFIG.read_text()
    parse_config(text, str(path))
    document = tomlkit.parse(text)
    for name, value in changes.items():
        section, _, key = name.partition(".")
        table: Any = document.setdefault(section, tomlkit.table()) if key else document
        if value is None:
            table.pop(key or name, None)
        else:
            table[key or name] = value
    parse_config(document.as_string(), str(path))
    write_privately(path, document.as_string())


def change_entries(path: Path, *, add: Sequence[tuple[str, Mapping[str, Any]]], remove: Collection[str]) -> None:
    """Removes rules and boundaries by id, and appends others, each with its table's name. The rest stays as written."""
    import tomlkit

    text = text_of_config(path) or DEFAULT_CONFIG.read_text()
    parse_config(text, str(path))
    text = _ENTRY.sub(lambda entry: _unless_among(entry[0], remove), text)
    own = parse_config(text, str(path)).own_rules
    if left := {*(one.id for one in own.rule), *(one.id for one in own.boundary)} & {*remove}:
        raise ConfigError(f"{path} holds {min(left)} in a form that cannot be edited. Remove it by hand.")
    for kind, fields in add:
        text = f"{text.rstrip()}\n\n[[{kind}]]\n{tomlkit.dumps(fields)}"
    parse_config(text, str(path))
    write_privately(path, text)


def _unless_among(entry: str, ids: Collection[str]) -> str:
    """The entry's text, or only its comments, which may be about what follows it."""
    id = re.search(r"""(?m)^\s*id\s*=\s*["'](.*?)["']""", entry)
    return "".join(re.findall(r"(?m)^[ \t]*#.*\n?", entry)) if id and id[1] in ids else entry


def add_exemption(path: Path, entry: str) -> None:
    """Appends an `[[exempt]]` entry, unless the file has it already. The rest stays as it was written."""
    text = text_of_config(path) or DEFAULT_CONFIG.read_text()
    before = parse_config(text, str(path)).own_rules.exempt
    longer = f"{text.rstrip()}\n\n{entry}"
    if parse_config(longer, str(path)).own_rules.exempt[-1] not in before:
        write_privately(path, longer)
