"""Turns an entry of an agent's list, in the `Tool(pattern)` form, into the conditions of a rule in the config."""

import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from resolver.assess import Assessor
from resolver.assess.rulebook.globs import file_fits, line_fits
from resolver.types.blocker import Blocker
from resolver.types.policy import RISKY
from service.hook.rules.found import Listed

Conditions = dict[str, str | int | list[str]]

_RULE = re.compile(r"([^()\s]+)(?:\((.*)\))?", re.DOTALL)
_KINDS = {
    **dict.fromkeys(("bash", "shell", "run_shell_command"), "line"),
    **dict.fromkeys(("read", "read_file", "readfiletool"), "reads"),
    **dict.fromkeys(("edit", "write", "multiedit", "write_file", "replace"), "changes"),
}
LONGEST_RULE = 1000
# How many other entries one is compared with.
MOST_COMPARED = 200
_STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}
_FETCHING = ["WebFetch", "webfetch", "web_fetch"]
_SEARCHING = ["WebSearch", "websearch", "web_search", "google_web_search"]
_SHELL_SYNTAX = re.compile(r"[;&|<>`$\\\n(){}]|^\w+=|^(?:for|do|done|if|then|else|fi|while)\b")
# Commands that run whatever follows them.
_RUNS_ANYTHING = re.compile(
    r"(?:(?:uv|poetry|pipenv|pdm|hatch|conda|pixi) run |(?:bundle|npm|pnpm|yarn) (?:exec|dlx) |npx |bunx )?"
    r"(?:(?:\S*/)?(?:python[\d.]*|node|deno|bun|tsx|ts-node|ruby|perl|php|lua|Rscript|(?:ba|z|da|fi)?sh|pwsh|powershell"
    r"|osascript|eval|exec|source|env|xargs|sudo|timeout|time|nohup|watch|awk|find|ssh|npx|bunx|uvx|go run|cargo run"
    r"|deno run|bun run|docker (?:compose )?(?:run|exec)|kubectl exec)(?: -\S+)*)?"
)
# Programs that are the same request whatever their arguments.
_OF_ONE_USE = re.compile(
    r"ls|cat|head|tail|wc|grep|rg|pwd|echo|which|tree|diff|stat|file|du|df|date|jq|sort|uniq|cut|true|cd|mkdir|touch"
    r"|pytest|ruff|mypy|black|pyright|tsc|eslint|prettier|jest|vitest|rspec|rubocop|gofmt|golangci-lint|shellcheck"
)
# Subcommands under which quite different things are done.
_OF_MANY_USES = re.compile(r"(?:npm|pnpm|yarn) run|gh \w+|docker compose|(?:aws|az) \S+|git (?:-C|-c|config|push)")


class Untranslatable(Exception):
    """An entry has no faithful form in the config. The message says why."""


def conditions_of(entry: Listed, agent: str, others: Sequence[Listed], project: str | None) -> Conditions:
    """`others` are the agent's entries beside it. Those that outrank it within its reach become exceptions."""
    conditions = _alone(entry, agent, project)
    key = next((key for key in ("line", "reads", "changes") if key in conditions), None)
    globs = conditions[key] if key else None
    if key is None or not isinstance(globs, list) or entry.verdict == "allow":
        return conditions
    fits = line_fits if key == "line" else file_fits
    # A stricter entry needs no exception, since it is imported too and wins.
    strictness = _STRICTNESS[entry.verdict]
    above = [one for one in others if one.rank > entry.rank and _STRICTNESS[one.verdict] < strictness]
    if len(above) > MOST_COMPARED:
        raise Untranslatable(f"over {MOST_COMPARED} other rules may override it")
    for other in above:
        try:
            excepted = _alone(other, agent, project).get(key, [])
        except Untranslatable:
            continue
        for glob in excepted if isinstance(excepted, list) else ():
            if fits(globs[0], glob):
                raise Untranslatable(f"{other.rule} overrides it")
            if fits(glob, globs[0]):
                globs.append(f"!{glob}")
    return conditions


def may_narrow(stricter: Listed, allow: Listed) -> bool:
    """Whether an ask or a deny that could not be imported may take something away from the allow."""
    (tool, _, pattern), (its_tool, _, its_pattern) = (one.rule.lower().partition("(") for one in (stricter, allow))
    tool = tool.split(" ")[0]
    if stricter.rank < allow.rank or _KINDS.get(tool, tool) != _KINDS.get(its_tool, its_tool):
        return False
    first, its_first = (re.split(r"[\s:*/)]", one)[0] for one in (pattern, its_pattern))
    return not first or first.startswith(its_first)


def _alone(entry: Listed, agent: str, project: str | None) -> Conditions:
    if len(entry.rule) > LONGEST_RULE:
        raise Untranslatable(f"it is over {LONGEST_RULE:,} characters")
    if re.search(r"[\ud800-\udfff]", entry.rule):
        raise Untranslatable("it is not valid Unicode")
    if entry.doubt or not (found := _RULE.fullmatch(entry.rule.strip())):
        raise Untranslatable(entry.doubt or "it is not in the form Tool(pattern)")
    name, pattern, allows = found[1].lower(), (found[2] or "").strip(), entry.verdict == "allow"
    if kind := _KINDS.get(name):
        is_whole = not pattern.strip("*/: ")
        if is_whole and not allows:
            raise Untranslatable("it covers the whole tool, and would stop all such work in every agent")
        if is_whole:
            return {kind: ["*" if kind == "line" else "**"]}
        return {
            kind: [_line(pattern, allows=allows)] if kind == "line" else _files(pattern, agent, entry.source, project)
        }
    if name in ("webfetch", "web_fetch", "domain"):
        return _fetches(pattern, by_any_tool=name == "domain" and not allows)
    if pattern:
        raise Untranslatable("the config has no condition for this tool's argument")
    if name in map(str.lower, _SEARCHING):
        return {"tool": list(_SEARCHING)}
    if mcp := re.fullmatch(r"mcp__(.+?)(?:__(.+))?|mcp_([^_]+)_(.+)", found[1]):
        server, tool = mcp[1] or mcp[3], mcp[2] or mcp[4] or "*"
        # Each agent joins the two names in its own way.
        spellings = [f"mcp__{server}__{tool}", f"mcp_{server}_{tool}", f"{server}/{tool}"]
        return {"tool": spellings if allows or "*" in server else [*spellings, f"{server}_{tool}", f"{server}-{tool}"]}
    raise Untranslatable("that tool is this agent's own")


def _line(pattern: str, *, allows: bool) -> str:
    glob = re.sub(r":\*$", " *", pattern)
    if _SHELL_SYNTAX.search(glob) or glob.startswith("!"):
        raise Untranslatable("it holds shell syntax, and a rule is about one command")
    if re.match(r"\w+:\S", glob):
        raise Untranslatable("it is about one of the tool's parameters")
    if re.search(r"""(["']).*\*.*\1""", glob) and allows:
        raise Untranslatable("its quoted `*` may not be a wildcard")
    if allows and glob.startswith("sudo "):
        raise Untranslatable("a pattern never approves sudo")
    return " ".join(re.sub("[\"']", "", glob).split()) or '""'


def _files(pattern: str, agent: str, source: str, project: str | None) -> list[str]:
    home = Path.home().as_posix()
    if pattern.startswith("!") or re.search(r"[{}\\]|(?:^|/)\.\.(?:/|$)", pattern):
        raise Untranslatable("the config has no such form of path")
    if agent == "opencode":
        # Its `*` crosses folders.
        pattern = re.sub(r"(?<=/)\*(?=[^*/]+$)|^\*(?=[^*/]+$)", "**/*", pattern).replace("/*/", "/**/")
        pattern = re.sub(r"^\*/", "**/", pattern)
    if agent == "claude-code" and pattern.startswith("/"):
        # One slash is the project's root, or the folder of the person's own settings.
        root = "." if project else Path(source).parent.as_posix()
        pattern = pattern[1:] if pattern.startswith("//") else root + pattern
    elif "/" not in pattern.rstrip("/") and (agent != "opencode" or pattern.startswith("*")):
        pattern = f"**/{pattern}"
    whole = home + pattern[1:] if pattern.startswith("~/") else posixpath.normpath(pattern)
    if project and whole.startswith(f"{project}/"):
        return [whole.removeprefix(f"{project}/")]
    return [f"~{whole.removeprefix(home)}", whole] if whole.startswith(f"{home}/") else [whole]


def _fetches(pattern: str, *, by_any_tool: bool) -> Conditions:
    host = re.sub(r"^domain:|^https?://|/\*?$", "", pattern)
    if host in ("", "*"):
        return {"tool": list(_FETCHING)}
    if not re.fullmatch(r"(?:\*\.)?[\w.-]+", host):
        raise Untranslatable("only a whole host can be imported")
    named = r"[\w.-]+" + re.escape(host[1:]) if host[0] == "*" else re.escape(host)
    address = rf"https?://{named}(?::\d+)?(?:[/?#\s\"']|$)"
    return (
        {"words": address, "category": "network"}
        if by_any_tool
        else {"tool": list(_FETCHING), "words": rf"^\S+ {address}"}
    )


def caution(conditions: Conditions, assessor: Assessor) -> str:
    """Why an allow with these conditions is not recommended. Empty if it is narrow and of low risk."""
    key, globs = next(iter(conditions.items()))
    glob = globs[0] if isinstance(globs, list) else str(globs)
    if key == "line":
        return _line_caution(glob, assessor)
    if key == "tool" and "words" not in conditions:
        if globs == _FETCHING:
            return "broad: fetches any address, and an address can carry data out"
        if "*" in glob:
            return "broad: every tool of that server, whatever it does"
        return _risk(Blocker(tool=glob, summary=glob), assessor)
    if key in ("reads", "changes") and glob.startswith(("/", "~")):
        return f"broad: {key} files outside the project"
    return "broad: changes any file of the project" if key == "changes" and glob in ("**", "**/*", ".") else ""


def _line_caution(glob: str, assessor: Assessor) -> str:
    start, star, rest = glob.partition("*")
    start = start.strip()
    if star and not start:
        return "broad: any command at all"
    if star and any(map(_RUNS_ANYTHING.fullmatch, (start, f"{start} "))):
        return f"broad: `{start}` can run any code"
    is_one_program = " " not in start and "/" not in start and not _OF_ONE_USE.fullmatch(start)
    if star and (rest or is_one_program or _OF_MANY_USES.fullmatch(start)):
        return f"broad: every use of `{start}`, whatever it does"
    return _risk(Blocker(command=start, project="/project"), assessor)


def _risk(blocker: Blocker, assessor: Assessor) -> str:
    assessment = assessor.assess(blocker)
    if assessment.hard_rule:
        return f"it {assessment.reasons[0]}, so you are asked all the same"
    is_outward = assessment.category in ("install", "network", "delete") and bool(blocker.command)
    return f"risky: it {assessment.reasons[0]}" if assessment.score >= RISKY or is_outward else ""
