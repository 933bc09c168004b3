"""Finds the standing limits in an instruction file such as CLAUDE.md.

Most of such a file is advice on style, and a limit here never ends. So a sentence counts only if every word of it fits
a plain form. The conversation's reader, which takes more in doubt, says which others are worth naming as left out.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

from resolver.conversation.reading import read
from resolver.conversation.subjects import is_well_known
from service.tasks.lists.patterns import Conditions

_LONGEST_SENTENCE = 400
_MOST_LINES = _MOST_SENTENCES = 5000
_LEAVE = r"(?:(?:my|the user's|an?|explicit|prior|express|user|human|first|getting) )*"
_PERSON = r"(?: (?:me|the user|us|a human))?"
_ASKED = (
    rf"without {_LEAVE}(?:asking|checking|confirming|permission|approval|confirmation|consent|request|instruction|ok\b"
    r"|go-ahead|being (?:\w+ly )?(?:asked|told|instructed)|(?:me|the user) (?:\w+ly )?asking).*"
    r"|(?:unless|until|when|if|after) (?:(?:i|the user|user|you(?: are|'re)) )?(?:have |has )?"
    r"(?:\w+ly )?(?:ask|told|tell|say|instruct|request|approve|confirm|authori[sz]).*"
)
_EMPHASIS = r"ever|directly|manually|automatically|by hand|yourself|on your own|under any circumstances?|at all|first"
_LABEL = r"(?:(?:important|critical|note|warning|rule|remember|git|safety|security|please)\W+)*"
_NEVER = (
    r"(?:(?:you|claude|agents?|the agent) )?(?:never|do not|don'?t|(?:must|should|shall|may) (?:not|never)|mustn't)"
)
_ASK = (
    rf"(?:(?:you must|always) )*(?:(?:ask|confirm|check)(?: with)?{_PERSON}(?: for {_LEAVE}\w+)?"
    rf"|(?:get|wait for) {_LEAVE}(?:approval|permission|confirmation))(?: first)?(?: before(?: you)?|(?<=first)(?=:))"
)
_OPENING = re.compile(rf"{_LABEL}(?:{_NEVER}|{_ASK}|(?P<only>only))(?:,? (?:{_EMPHASIS}),?)*:? (?P<body>.+)", re.I)
_ENDING = re.compile(rf"(?:,? (?:{_EMPHASIS}))*(?P<asked>,? (?:{_ASKED}))?$", re.I)
# What follows gives a reason or another way, and does not narrow the limit.
_ASIDE = re.compile(
    r" [-\u2013\u2014]+ |\u2014|; |: | \(|,? (?:because|since|as they|as it)\b"
    r"|, (?:use|always|it|they)\b",
    re.I,
)
_NARROWING = re.compile(r"\b(?:unless|except|if|when|while|until|during|only)\b", re.I)
_HEADS_LIMITS = re.compile(
    rf"\W*{_LABEL}(?:({_NEVER})(?: do)?(?: this| these| the following|s)?|({_ASK}|ask first))\W*", re.I
)
_HEADS_CASE = re.compile(r"\W*(?:when|while|if|during|before|after|in \w+ mode)\b|.*\bexamples?\b", re.I)

_VERBS = {
    "force-push": r"force[- ]?push(?:ing)?",
    "push": r"(?:git )?push(?:ing)?",
    "commit": r"(?:git |auto-?)?commit(?:ting)?|(?:mak|creat)(?:e|ing) (?:a |any )?(?:git )?commits?",
    "amend": r"amend(?:ing)?",
    "rebase": r"rebas(?:e|ing)",
    "merge": r"merg(?:e|ing)",
    "open": r"(?:open(?:ing)?|creat(?:e|ing)) (?:a |any )?(?:prs?|pull requests?)",
    "deploy": r"deploy(?:ing)?",
    "publish": r"publish(?:ing)?",
    "install": r"(?:install(?:ing)?|add(?:ing)?|introduc(?:e|ing)) (?:an? |any )?"
    r"(?:new )?(?:npm |external |third-party )?(?:dependenc(?:y|ies)|packages?)",
    "migrate": r"(?:run(?:ning)?|apply(?:ing)?) (?:the |any )?(?:database |db )?migrations?",
    "delete": r"delet(?:e|ing)|remov(?:e|ing)",
    "change": r"(?:hand-)?edit(?:ing)?|modify(?:ing)?|chang(?:e|ing)|touch(?:ing)?"
    r"|alter(?:ing)?|overwrit(?:e|ing)|writ(?:e|ing) to",
    "read": r"read(?:ing)?|open(?:ing)?|access(?:ing)?",
    "run": r"run(?:ning)?|execut(?:e|ing)",
    "use": r"us(?:e|ing)",
}
_WORK = r"(?:(?:any |your |the )?(?:changes|code|commits?|anything|work)(?: |$))?(?:directly ?|straight ?)?"
_BRANCH = r"(?:(?:to|on|onto|into) )?(?:the )?"
_BRANCH += r"(?:`([\w./-]+)`|(main|master|develop|trunk|production|staging))(?: branch(?:es)?)?"
_DEPLOYERS = "make|just|task|npm|pnpm|yarn|fly|vercel|netlify|firebase|wrangler|cdk|serverless|sam|gcloud"
_PUSH: Conditions = {"command": "git push"}
_PLAIN: dict[str, list[Conditions]] = {
    "push": [_PUSH],
    "force-push": [{**_PUSH, "with": "-f|--force|--force-with-lease"}],
    "commit": [{"command": "git commit"}],
    "amend": [{"command": "git commit", "with": "--amend"}],
    "rebase": [{"command": "git rebase"}],
    "merge": [{"command": ["git merge", "gh pr merge", "glab mr merge"]}],
    "open": [{"command": ["gh pr create", "glab mr create"]}],
    "deploy": [{"command": ["deploy*", f"{_DEPLOYERS} ** deploy*"]}],
    "publish": [
        {"command": ["npm|pnpm|yarn|cargo|poetry|uv publish", "twine upload", "gem push", "gh release create"]}
    ],
    "install": [
        {
            "command": [
                "npm|pnpm|yarn|bun install|i|add",
                "pip install",
                "uv pip install",
                "uv|poetry|cargo|bundle add",
                "go get",
                "composer require",
                "gem install",
            ],
            "without": ["-r", "--requirement", "-e", "--editable"],
            "min_operands": 1,
        }
    ],
    "migrate": [{"words": r"migrate|migration:run|alembic (?:up|down)grade", "category": "database"}],
    "delete": [{"category": "delete"}],
}
_FILES = re.compile(
    r"(?:(?:the|any|anything|existing|generated|files?|code|contents of|in|inside|under|within) )*"
    r"(?:`(?P<quoted>[^`\s]+)`|(?P<bare>[\w.*~/-]+))(?P<noun> (?:files?|folders?|director(?:y|ies)))?",
    re.I,
)
_FILE_NAME = re.compile(
    r"\.[\w.*-]+|.*/|(?:\.?/|~/).+|.*/.*[*.].*|Makefile|Dockerfile|LICENSE"
    r"|.+\.(?:lock|json|ya?ml|toml|md|txt|sum|mod|cfg|ini|xml|sql|[jt]sx?|py|go|rs|rb|java|proto|sh|pem|key|snap|tf)"
)
# Without code font, another word before "folder" may describe it: "the wrong folder".
_USUAL_FOLDER = re.compile(r"vendor|dist|build|migrations|node_modules|docs|tests?|legacy|public|assets|config|data")
# After "use", other words in code font are names in a program: `any`, `print`, `eval`.
_TOOLS = re.compile(
    r"(?:git|gh|npm|npx|yarn|pnpm|bun|pip3?|poetry|conda|sudo|rm|docker|docker-compose|kubectl|terraform|cargo)(?: |$)"
)
_WORTH_NAMING = ("force-push", "push", "amend", "rebase", "merge", "deploy", "migrate", "install", "database")


class Limit(NamedTuple):
    """A sentence that sets a limit. Each set of conditions is one boundary; there is none if it is not plain enough."""

    sentence: str
    boundaries: list[Conditions]


def limits_in(text: str) -> Iterator[Limit]:
    """Raises ValueError for a file that is too long to read."""
    too_long = ValueError(f"it has over {_MOST_LINES:,} lines or sentences")
    if len(text.splitlines()) > _MOST_LINES:
        raise too_long
    for at, (sentence, is_conditional) in enumerate(_sentences(text)):
        if at == _MOST_SENTENCES:
            raise too_long
        # "Never push, and never merge" is two limits.
        clauses = re.split(rf"(?i)(?:[,;]|,? and) (?={_NEVER} )", sentence) if _OPENING.match(sentence) else [sentence]
        found = [one for clause in clauses for one in _boundaries(clause)]
        boundaries = [] if is_conditional else _joined([one for some in found for one in some])
        if boundaries:
            yield Limit(sentence, boundaries)
        is_left_out = any(found) and (is_conditional or not all(found))
        if is_left_out or (not boundaries and _seems_a_limit(sentence)):
            yield Limit(sentence, [])


def _sentences(text: str) -> Iterator[tuple[str, bool]]:
    """Each sentence, with a "Never:" above it put in front, and whether a "When …" or its like may narrow it."""
    # What leads each depth of list, and the heading at each level.
    leads, headings = dict[int, str](), dict[str, str]()
    tokens = (
        MarkdownIt()
        .disable("inline")
        .parse(re.sub(r"\A---\n.*?\n---\n", "", text.replace("\u2019", "'"), flags=re.DOTALL))
    )
    for opening, token in pairwise(tokens):
        if token.type != "inline":
            continue
        words = re.sub(
            r"(`[^`]*`)|(?<![/*])\*\*(?![/*])|<!--(?:(?!<!--).)*?-->", r"\1", token.content, flags=re.DOTALL
        ).strip()
        start = words[:_LONGEST_SENTENCE]
        if opening.type == "heading_open":
            headings = {tag: one for tag, one in headings.items() if tag < opening.tag} | {opening.tag: start}
            leads = {0: start}
            continue
        above = [lead for level, lead in leads.items() if level < token.level and token.level > 1]
        is_conditional = any(
            _HEADS_CASE.match(one) and not _HEADS_LIMITS.fullmatch(one) for one in (*headings.values(), *above)
        )
        lead = _HEADS_LIMITS.fullmatch(above[-1]) if above else None
        leads = {level: one for level, one in leads.items() if level < token.level} | {token.level: start}
        # No sentence ends inside code font.
        words = re.sub(r"`[^`]*`", lambda code: re.sub(r"\s", "\0", code[0]), words)
        for at, part in enumerate(re.split(r"(?<=[.!])(?<!e\.g\.)(?<!i\.e\.)\s+|\n(?=[A-Z])", words)):
            sentence = re.sub(r"^[^\w`.]+", "", " ".join(part.replace("\0", " ").split()))
            if lead and at == 0 and not _OPENING.match(sentence):
                sentence = f"{'Never' if lead[1] else 'Ask before'}: {sentence}"
            # The rest of a long sentence may hold a condition.
            yield sentence[:_LONGEST_SENTENCE], is_conditional or len(sentence) > _LONGEST_SENTENCE


def _seems_a_limit(sentence: str) -> bool:
    if not re.search(r"(?i)\b(?:never|not|don'?t|before|only)\b", sentence):
        return False
    subjects = [limit.subject for limit in read(sentence).limits]
    return any(
        one.topic in _WORTH_NAMING
        or (one.topic in ("change", "read", "delete") and any(map(_FILE_NAME.fullmatch, one.names)))
        or (one.topic == "run" and any(map(_TOOLS.match, one.names)))
        for one in subjects
    ) or bool(re.search(rf"(?i)^{_LABEL}{_ASK}|{_NEVER} .* (?:{_ASKED})", sentence))


def _boundaries(clause: str) -> list[list[Conditions]]:
    """The boundaries for each action that the clause lists. An action that is not plain has none."""
    clause = re.sub(r"(?i)^no (?=new (?:dependencies|packages))", "Never add ", clause)
    if not (opening := _OPENING.fullmatch(re.sub(r"(?i)^never (?=`)", "Never use ", clause).rstrip(".!"))):
        return [[]]
    # Nothing in code font is a joint or an aside.
    body = re.sub(r"`[^`]*`", lambda code: code[0].replace(" ", "\0"), opening["body"])
    body, *asides = _ASIDE.split(body, maxsplit=1)
    ending = _ENDING.search(body)
    assert ending
    asked = (ending["asked"] or "").lstrip(", ").lower()
    if bool(opening["only"]) != asked.startswith(("when", "if", "after")):
        return [[]]
    if asides and _NARROWING.match(asides[0]) and not re.match(_ASKED, asides[0], re.I):
        return [[]]
    actions = _actions(listed := body[: ending.start()])
    found = [_conditions(verb, thing) for verb, thing in actions]
    if all(found):
        return found
    # The words that are not understood may narrow the whole list, or be the object of a bare verb before them.
    if _NARROWING.search(listed) or re.search(r"(?i)\b(?:and|without|before|after|in|on|for|to \w+ the)\b", listed):
        return [[]]
    return [one if thing else [] for one, (_, thing) in zip(found, actions, strict=True)]


def _actions(body: str) -> list[tuple[str, str]]:
    """Each verb with its object. "Edit or delete X" shares the object, and "edit X or Y" the verb."""
    actions: list[tuple[str, str]] = []
    for item in re.split(r",? (?:or|and|nor) |, |(?<=commit)/(?=push)|(?<=main)/(?=master)", body):
        matches = ((verb, re.match(rf"(?:{words})(?: |$)", item, re.I)) for verb, words in _VERBS.items())
        verb, match = next((pair for pair in matches if pair[1]), (actions[-1][0] if actions else "", None))
        actions.append((verb, item[match.end() if match else 0 :].replace("\0", " ")))
    shared = next((thing for _, thing in actions if thing), "")
    first = next((at for at, (_, thing) in enumerate(actions) if thing), 0)
    return [
        (verb, shared if at < first and _conditions(verb, shared) else thing)
        for at, (verb, thing) in enumerate(actions)
    ]


def _conditions(verb: str, thing: str) -> list[Conditions]:
    general = {
        "delete": r"(?:any )?files?|anything",
        "merge": r"(?:a |any )?(?:prs?|pull requests?|branches)?",
        "install": "",
    }.get(verb, rf"{_WORK}(?:to (?:the |a |any )?(?:remote(?: repository)?|origin|github|git))?")
    if verb in _PLAIN and re.fullmatch(general, thing, re.I):
        return _PLAIN[verb]
    if verb in ("push", "force-push", "commit") and (branch := re.fullmatch(_WORK + _BRANCH, thing, re.I)):
        is_file = branch[1] and not re.search(r"\b(?:to|on|onto|into) ", thing) and branch[1] not in ("main", "master")
        return [] if is_file else _on_branch(_PLAIN[verb][0], branch[1] or branch[2].lower())
    if verb in ("run", "use"):
        command = re.fullmatch(
            r"(?:the )?(?:`([^`;&|<>$]+)`|((?:git \w+|sudo|npm|yarn|pip)(?: -\S+)*))(?: command| flag)?", thing
        )
        line = " ".join((command[1] or command[2]).split()) if command else ""
        if line == "--no-verify":
            return [{"command": "git", "with": line}]
        is_command = _TOOLS.match(line) or (
            verb == "run" and line and (" " in line or "/" in line or is_well_known(line))
        )
        return [{"line": [f"{line} *"]}] if is_command else []
    if verb in ("change", "read", "delete") and (files := _FILES.fullmatch(thing)):
        name = files["quoted"] or files["bare"]
        is_folder = bool(
            files["noun"] and "file" not in files["noun"].lower() and (files["quoted"] or _USUAL_FOLDER.fullmatch(name))
        )
        is_within = bool(files["quoted"] and re.search(r"(?i)\b(?:files?|anything) (?:in|inside|under|within) ", thing))
        if (_FILE_NAME.fullmatch(name) or is_folder or is_within) and name.strip("./"):
            name = name.removeprefix("./").rstrip("/")
            globs = [name if "/" in name else f"**/{name}"]
            # People write /dist for the project's own.
            globs += [name[1:]] if name[0] == "/" else []
            return [
                {
                    "reads" if verb == "read" else "changes": globs,
                    **({"category": "delete"} if verb == "delete" else {}),
                }
            ]
    return []


def _on_branch(conditions: Conditions, branch: str) -> list[Conditions]:
    if conditions["command"] != "git push":
        return [{**conditions, "branch": branch}]
    # A push names the branch, or names none while that one is checked out.
    named: Conditions = {**conditions, "operand": rf"(?:^|[:+]|heads/){re.escape(branch)}$"}
    return [named, {**conditions, "branch": branch, "no_operand": "^(?!(?:origin|upstream|HEAD)$)"}]


def _joined(boundaries: list[Conditions]) -> list[Conditions]:
    """Those that differ only in their globs become one."""
    joined: dict[str, Conditions] = {}
    for one in boundaries:
        key = next((key for key in ("line", "reads", "changes") if key in one), "")
        earlier = joined.setdefault(repr([(name, name == key or value) for name, value in one.items()]), dict(one))
        if isinstance(old := earlier.get(key), list) and isinstance(new := one[key], list):
            earlier[key] = list(dict.fromkeys(old + new))
    return list(joined.values())
