"""How much judgment a message shows. The phrases are English."""

import re
from itertools import islice

KEEP_FROM = 4
_MOST = 3
_SIGNALS = {
    "correction": (
        5,
        r"^no\b|^nope|^wait|^actually|instead|rather than|not like that|not what i|that's (?:not|wrong)|that is (?:not"
        r"|wrong)|i (?:said|meant|told you|asked (?:you|for))|i didn't (?:ask|say|want)|you (?:should(?:n't| not)? have"
        r"|forgot|missed|broke|ignored)|why did you|wrong (?:way|approach|place|file)|undo|revert|go back|start over",
    ),
    "rejection": (
        4,
        r"don't|dont|do not|stop|no need|not (?:needed|necessary|now|yet)|unnecessary|get rid of|(?:drop|remove|skip"
        r"|scrap|leave) (?:that|this|it|those|them)|let's not|no way",
    ),
    "preference": (
        4,
        r"always|never|prefer\w*|i'd rather|i would rather|i (?:like|love|hate|dislike)|from now on|going forward"
        r"|in (?:the )?future|as a rule|by default|every time|whenever|avoid|stick (?:to|with)|we (?:only )?use|must",
    ),
    "rationale": (3, r"because|since|so that|otherwise|the reason|that way|or else|in case|the point is"),
    "taste": (
        3,
        r"ugly|clean(?:er)?|elegant|hacky?|mess(?:y)?|simple(?:r|st)?|(?:un)?readable|verbose|over-?engineer\w*|overkill"
        r"|bloat\w*|idiomatic|clever|noisy|sloppy|too (?:long|much|many|complex|complicated)",
    ),
    "escalation": (
        3,
        r"ask (?:me|first|before)|(?:without|stop) asking|check with me|(?:don't|do not|no need to) ask|let me know"
        r"|tell me (?:first|before|if|when)|my (?:approval|permission|ok|go-ahead)|just do it|on your own|wake me",
    ),
    "approval": (
        2,
        r"looks good|that's (?:right|better|it)|exactly|perfect|go with|good (?:call|idea)|keep (?:it|that)",
    ),
    "process": (2, r"first|before|after(?:wards)?|then|until|one at a time|step by step"),
}
_PATTERNS = {name: (weight, re.compile(rf"\b(?:{phrases})\b")) for name, (weight, phrases) in _SIGNALS.items()}
# Pasted code and output are not the person's opinion.
_PASTED = re.compile(r"```.*?(?:```|\Z)|^>[^\n]*", re.DOTALL | re.MULTILINE)


def scored(text: str) -> tuple[tuple[str, ...], int]:
    text = _PASTED.sub(" ", text).lower().replace("\u2019", "'").strip()
    counts = {name: len(list(islice(pattern.finditer(text), _MOST))) for name, (_, pattern) in _PATTERNS.items()}
    words = len(text.split())
    score = sum(_PATTERNS[name][0] * count for name, count in counts.items())
    return tuple(name for name in counts if counts[name]), score + (words >= 25) + (words >= 80) - 3 * (words < 6)
