"""What an agent sends, and what a person answers."""

import json
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

Decision = Literal["approve", "skip", "takeover"]
Kind = Literal["permission", "failure", "question"]
DECISIONS: tuple[Decision, ...] = ("approve", "skip", "takeover")


def _require_unicode(model: BaseModel) -> None:
    try:
        model.model_dump_json()
    except ValueError as error:
        raise ValueError("the text is not valid Unicode, or is nested too deeply") from error


class Blocker(BaseModel):
    """Something an agent cannot go on without. One of `summary`, `command` and `target` is required."""

    # A misspelt field must be an error: dropping `comand` would judge the request by its summary alone.
    model_config = ConfigDict(frozen=True, extra="forbid")

    summary: str | None = Field(default=None, description="What the agent needs, in words.")
    command: str | None = Field(default=None, description="A shell command.")
    tool: str | None = Field(default=None, description="The tool's name.")
    target: str | list[str] | None = Field(default=None, description="The file, URL or thing acted on, or several.")
    input: dict[str, JsonValue] | None = Field(default=None, description="The tool's arguments.")
    kind: Kind = Field(default="permission", description="`failure` is a step that could not be verified.")
    options: list[str] | None = Field(default=None, description="A question's choices.")
    context: JsonValue = Field(default=None, description="Error output, a diff, the number of attempts.")
    category: str | None = Field(default=None, description="The caller's label. It never lowers risk.")
    agent: str | None = Field(default=None, description="The agent's name.")
    session: str | None = Field(default=None, description="The agent's run.")
    host: str | None = Field(default=None, description="The agent's machine. Another host's paths are not looked up.")
    project: str | None = Field(default=None, description="The working tree's root.")
    repo: str | None = Field(default=None, description="The repository's identity. Default: `project`.")
    cwd: str | None = Field(default=None, description="The working folder. Default: `project`.")
    branch: str | None = Field(default=None, description="The checked-out branch.")
    home: str | None = Field(default=None, description="What `~` means. Default: the daemon's.")
    unattended: bool = Field(default=False, description="True when nobody is at the agent's terminal.")
    terminal: str | None = Field(default=None, description="The agent's terminal pane, shown on a takeover.")
    must_ask: bool = Field(default=False, description="True when the person has said always to be asked this.")
    said: str | list[str] | None = Field(
        default=None, description="What the person has typed to this agent, oldest first. It is kept for the session."
    )
    planning: bool = Field(default=False, description="True while the agent is in a plan or read-only mode.")
    key: str | None = Field(default=None, description="Names one attempt, so that a retry finds the same escalation.")

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not any(text and text.strip() for text in (self.summary, self.command, *self.targets)):
            raise ValueError("one of summary, command and target is required")
        _require_unicode(self)
        return self

    @property
    def targets(self) -> list[str]:
        return [self.target] if isinstance(self.target, str) else self.target or []

    @property
    def messages(self) -> list[str]:
        return [self.said] if isinstance(self.said, str) else self.said or []

    @property
    def headline(self) -> str:
        """The request as a person should see it. What would run comes before what the agent says of it."""
        call = " ".join(filter(None, (self.tool, ", ".join(self.targets))))
        if self.command:
            return f"{call}: {self.command}" if self.targets else self.command
        if self.input and not self.targets:
            return f"{call or self.summary} {json.dumps(self.input, ensure_ascii=False)}"
        if not self.summary or self.summary in (self.tool, call):
            return call
        return f"{call}: {self.summary}" if call else self.summary


class Reach(BaseModel):
    """Which other requests an answer is for."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    what: Literal["exact", "kind", "family"] = Field(
        description="This very request; any of its shape; or its whole family, such as all edits in the project."
    )
    where: Literal["session", "hour", "project", "everywhere"] = Field(
        default="project", description="`session` and `hour` are within this project too."
    )


class Answer(BaseModel):
    """A person's answer to a blocker."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    answer: Decision = Field(description="Go on, carry on without it, or stop for the person.")
    reason: str | None = Field(default=None, description="The person's words, passed to the agent.")
    choices: list[str] | None = Field(default=None, description="The options chosen, for a question.")
    always: bool = Field(default=False, strict=True, description="A standing answer, as far as `reach` says.")
    reach: Reach | None = Field(
        default=None, description="How far `always` goes. Only a history row may have it without: a confirmed routine."
    )

    @model_validator(mode="after")
    def _can_be_stored(self) -> Self:
        _require_unicode(self)
        return self
