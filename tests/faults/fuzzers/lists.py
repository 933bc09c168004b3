"""The agents' allow, ask and deny lists, and instruction files: as the hook reads them, and as a harvest imports them.

Each list denies `make deploy`. However it is padded, that call stays covered.
"""

import json
import os
import shutil
from pathlib import Path

from profiles.harvest.logs import Places
from resolver.assess import Assessor
from resolver.types.blocker import Blocker
from resolver.types.facts import Machine, NoFacts
from service.agents.common.ask_rules import covers
from service.hook.rules import gemini, rules_to_report
from service.tasks.lists import finding
from tests.faults.fuzzers.mutation import garbled, spliced, spoiled_line

_DENY = "Bash(make deploy *)"
_PERMISSIONS = {"permissions": {"allow": ["Read(~/a/**)", "WebFetch(domain:a.example)", "mcp__a__b"], "deny": [_DENY]}}
_POLICY = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "make deploy"\ndecision = "deny"\npriority = 1\n'
_PREFIX = 'prefix_rule(pattern=["make", ["deploy", "ship"]], decision="forbidden")\n'
_FRONT = '---\npermission:\n  bash:\n    "make deploy *": deny\n'
CLAUDE, CODEX, GEMINI = ".claude/settings.json", ".codex/rules/a.rules", ".gemini/policies/a.toml"
OPENCODE, AGENT = ".config/opencode/opencode.json", ".config/opencode/agents/a.md"
HERMES, MEMORY = ".hermes/config.yaml", ".claude/CLAUDE.md"
_FILES = {
    CLAUDE: _PERMISSIONS,
    CODEX: _PREFIX,
    GEMINI: _POLICY + '[[rule]]\ntoolName = ["a", "b"]\nargsPattern = "x+"\ndecision = "ask_user"\npriority = 2\n',
    ".gemini/settings.json": {"tools": {"exclude": ["ShellTool(make deploy)"], "core": ["a"]}, "policyPaths": ["a"]},
    ".copilot/settings.json": {"deniedUrls": ["a.example"], "hooks": {"permissionRequest": [{"bash": "a"}]}},
    ".cursor/cli-config.json": {"permissions": {"deny": ["Shell(make:deploy*)"], "allow": ["Mcp(a:b)", "Write(a/*)"]}},
    ".cursor/permissions.json": {"terminalAllowlist": ["git status"], "mcpAllowlist": ["a:*"]},
    OPENCODE: {"permission": {"bash": {"make deploy *": "deny"}, "edit": {"a/*": "ask"}}, "agent": {"a": {}}},
    AGENT: _FRONT + "---\n",
    HERMES: 'approvals:\n  deny: ["make deploy*"]\ncommand_allowlist:\n  - "ls *"\n',
    MEMORY: "# Rules\n\nNever:\n- push to `main`\n- edit `a.lock` or `vendor/`\n\nNever run `make deploy`.\n",
}
_AGENTS = {CLAUDE: "claude-code", CODEX: "codex", OPENCODE: "opencode", AGENT: "opencode"}
_PIECES = [*"\"'`(){}[]<>*?!/\\:,.#-&|=\n\t\0 é", "**/", "/*", "//", "<!--", "- ", "> ", "*a", "&a ", "---\n", "~/"]
_PIECES += [
    "{env:HOME}",
    "never ",
    "please ",
    "ever ",
    "without ",
    "the ",
    ", ",
    "../",
    "git ",
    "-a ",
    "!!python/name:a ",
]


def _claude(*rules, verdict="ask", command="make deploy"):
    return CLAUDE, json.dumps({"permissions": {"deny": [_DENY]} | {verdict: list(rules)}}), command


def _padded(name, before="", after=""):
    seed = _FILES[name]
    return name, before + (seed if isinstance(seed, str) else json.dumps(seed)) + after, "make deploy"


def _opencode(bash):
    return OPENCODE, json.dumps({"permission": {"bash": bash}}), "make deploy"


def _loop(path):
    path.write_text(_FRONT + "---\n")
    for name in "xyz":
        (path.parent / name).symlink_to(".")


def _sparse(path):
    with path.open("wb") as file:
        file.truncate(2**32)


_LONG_CHAIN = "".join(f"cd d{at}; " for at in range(16)) + "".join(f"cat f{at}; " for at in range(900)) + "make deploy"
_LAUGHS = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}, *a{n}]}}\n" for n in range(30))
OUTSIZE = {
    "nesting": lambda: _padded(CLAUDE, "[" * 200_000),
    "a file of 4 GB": lambda: (CLAUDE, _sparse, "make deploy"),
    "a pipe": lambda: (CLAUDE, os.mkfifo, "make deploy"),
    "links in a circle": lambda: (AGENT, _loop, "make deploy"),
    "UTF-16": lambda: (CLAUDE, json.dumps(_PERMISSIONS).encode("utf-16"), "make deploy"),
    "open comments": lambda: _padded(CLAUDE, after="/* " * 80_000),
    "an open string": lambda: _padded(CLAUDE, after='"' + '\\"' * 120_000),
    "half a character": lambda: _claude("Bash(git status\ud800)", verdict="allow"),
    "an open bracket": lambda: _claude("Bash(make deploy *", verdict="deny"),
    "words after a rule": lambda: _claude(f"{_DENY} # never", verdict="deny"),
    "a list for a table": lambda: _opencode(["make deploy *"]),
    "many rules": lambda: _claude(*(f"Bash(a{at})" for at in range(50_000))),
    "many allows": lambda: _claude(*(f"Bash(a{at} *)" for at in range(4000)), verdict="allow"),
    "many ranks": lambda: _opencode(
        {f"a{at} *": ("allow", "deny")[at % 2] for at in range(4000)} | {"make deploy *": "deny"}
    ),
    "many rules and many paths": lambda: _claude(
        *(f"Read(a/**/b/**/c/**/d/**/e{at})" for at in range(2000)), command=_LONG_CHAIN
    ),
    "many rules and a long command": lambda: _claude(
        *(f"Bash(a{at} * b)" for at in range(4000)), command=f"echo {'a ' * 200_000}; make deploy"
    ),
    "stars": lambda: _claude(f"Bash({'*a' * 100_000})", command=f"echo {'a' * 4000}; make deploy"),
    "quotes and stars": lambda: _claude("Bash('" + "*" * 100_000 + "a)", verdict="allow"),
    "square brackets": lambda: _claude(f"Read({'[' * 100_000})", "[" * 100_000, command="cat a; make deploy"),
    "choices that multiply": lambda: _padded(CODEX, f"prefix_rule({[['a', 'b']] * 40})\n"),
    "long words that multiply": lambda: _padded(CODEX, f"prefix_rule({['a' * 200_000, *[['a', 'b']] * 12]})\n"),
    "deep Starlark": lambda: _padded(CODEX, "a=" + "-" * 100_000 + "1\nb=" + "1+" * 50_000 + "1\n"),
    "tools times prefixes": lambda: _padded(
        GEMINI, f"[[rule]]\ndecision='allow'\ntoolName={['a'] * 9000}\ncommandPrefix={['b'] * 9000}\n"
    ),
    "a pattern that backtracks": lambda: (
        GEMINI,
        "[[rule]]\ntoolName='*'\ndecision='deny'\npriority=9\nargsPattern='(a+)+b'\n" + _POLICY,
        f"echo {'a' * 60}; make deploy",
    ),
    "dotted keys": lambda: _padded(GEMINI, "a." * 100_000 + "a=1\n"),
    "spaces in YAML": lambda: (AGENT, _FRONT + "    a" + " " * 200_000 + "b\n---\n", "make deploy"),
    "colons in YAML": lambda: (AGENT, _FRONT + "    a:" + " " * 3000 + "b\n" + "---\n", "make deploy"),
    "blank front matter": lambda: (AGENT, "\n" * 200_000 + _FRONT + "---\n", "make deploy"),
    "merges that multiply": lambda: _padded(HERMES, _LAUGHS),
    "deep YAML": lambda: _padded(HERMES, "a: " + "[" * 100_000 + "\n"),
    "long YAML": lambda: _padded(HERMES, "a:\n" + "- a\n" * 60_000),
    "a long paragraph": lambda: (MEMORY, "Use tabs here. " * 1000 + "Never run `make deploy`.", "make deploy"),
    "a long sentence": lambda: (MEMORY, f"Never run `make deploy`, because {'it is so ' * 60}.", "make deploy"),
    "open HTML comments": lambda: _padded(MEMORY, "a " + "<!-- " * 50_000 + "\n\n"),
    "brackets in Markdown": lambda: _padded(MEMORY, "[" * 250_000 + "\n\n"),
    "a long heading": lambda: _padded(MEMORY, "# " + "-" * 50_000 + "a\n\n" + "- a\n" * 5000),
    "many limits": lambda: _padded(MEMORY, "".join(f"Never do step {at} now.\n\n" for at in range(40_000))),
}


def generate(random):
    name = random.choice(list(_FILES))
    seed, way = _FILES[name], random.random()
    if way < 0.15:
        # What is added to a list takes nothing away from it.
        rule = spliced(random, random.choice([_DENY, *_PERMISSIONS["permissions"]["allow"]]), _PIECES)
        return _claude(rule, verdict=random.choice(["allow", "ask"]), command="cat a/b; make deploy")
    if isinstance(seed, dict) and way < 0.6:
        return name, spoiled_line(random, seed), None
    text = spliced(random, seed if isinstance(seed, str) else json.dumps(seed), _PIECES, (50, 600, 5000))
    return name, garbled(random, text.encode()) if way > 0.9 else text, None


def attempt(case, folder):
    """Returns the hook's report and the harvest's findings. `command` is a call that must stay covered."""
    name, content, command = case
    home, project = Path.home(), str(folder / "shop")
    (path := home / name).parent.mkdir(parents=True, exist_ok=True)
    try:
        if callable(content):
            content(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        report = rules_to_report(_AGENTS.get(name, name[1:].partition("/")[0]), project)
        denial = name.startswith(".gemini") and gemini.denial("run_shell_command", {"command": command}, project)
        found = finding.find(Places(home))
    finally:
        shutil.rmtree(home / name.partition("/")[0])
    blocker = Blocker(tool="Bash", command=command or "cat a/b > c; curl a.example", project=project)
    assessment = Assessor(Machine(str(home), NoFacts())).assess(blocker)
    is_covered = covers(report["ask_rules"] + report.get("deny_rules", []), blocker, assessment)
    if command:
        assert denial if name == GEMINI else is_covered or name not in _AGENTS, "a deny rule was dropped"
        told = [*(one.words for one in found.entries.values()), *(line for _, line, _ in found.left_out)]
        assert found.unreadable or any("make deploy" in one for one in told), "a rule was left out in silence"
    return report, found
