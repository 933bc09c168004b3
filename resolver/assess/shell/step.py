"""One command, with the rule that matched it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from resolver.assess.rulebook.arguments import Arguments, Word
from resolver.assess.rulebook.book import ProgramCall, RuleMatch
from resolver.assess.rulebook.rule import Rule
from resolver.assess.shell.shapes import flag_names, shown, with_signs
from resolver.assess.shell.state import UNKNOWN, Shell, Stream
from resolver.types.action import Action


@dataclass(slots=True)
class MatchedCommand:
    """One simple command with the rule that matched it, as handed to the code that turns it into actions."""

    shell: Shell
    call: ProgramCall
    match: RuleMatch
    stdin: Stream | None
    text: str

    @property
    def rule(self) -> Rule:
        return self.match.rule

    @property
    def arguments(self) -> Arguments:
        return self.match.arguments

    @property
    def passed_on(self) -> Stream:
        """Its output, when all that is known is where its input came from."""
        return (self.stdin or UNKNOWN).altered

    def pick(self, selectors: Iterable[str]) -> list[Word]:
        return [word for selector in selectors for word in self._pick(selector)]

    def _pick(self, selector: str) -> Sequence[Word]:
        for choice in selector.split(" or "):
            if choice == "cwd":
                return [Word(".")]
            if words := self.arguments.pick(choice):
                return words
        return []

    def kept(self) -> tuple[list[str], list[Word]]:
        """The parts of the command that its tool and rule put in the shape, and the words that they came from."""
        parts, words = [], []
        for selector in dict.fromkeys((*self.rule.keep, *self.call.tool.keep)):
            if selector.startswith("-") and selector != "--" and " or " not in selector:
                name = max(selector.split("|"), key=len)
                for flag in self.arguments.find(selector):
                    named = flag.name if "*" in name else name
                    parts.append(f"{named} {shown(flag.value)}" if flag.value else named)
                    words += [flag.value] if flag.value else []
            else:
                words += (picked := self._pick(selector))
                parts += [re.sub(self.rule.ids, "N", shown(word)) if self.rule.ids else shown(word) for word in picked]
        return parts + (flag_names(self.arguments) if self.rule.keep_flags else []), words

    def plain_action(self, *extra: str) -> Action:
        """The rule's action, before general signs are added."""
        rule = self.rule
        parts, words = self.kept()
        shape = " ".join(dict.fromkeys(filter(None, [rule.shape or " ".join(self.match.head), *parts, *extra])))
        return Action(
            text=self.text,
            shape=shape,
            score=rule.score,
            category=rule.category or self.call.tool.category or ("read" if rule.inert else "run"),
            rule=rule.id,
            reason=rule.because,
            hard_rule=rule.hard,
            inert=rule.inert,
            opaque=rule.opaque or (not rule.inert and not all(word.known for word in words)),
            portable=rule.portable,
            family=rule.family,
        )

    def add(self, action: Action | None = None, handled: Iterable[Word] = ()) -> None:
        """Records the rule's action, or a reader's version of it. `handled` words have actions of their own."""
        action = action or self.plain_action()
        if action.hard_rule and not self.rule.keep:
            # An exemption names one shape, so a hard shape says what it acts on.
            targets = [shown(word) for word in self.arguments.operands[:3] if len(word.text.split()) == 1]
            action = replace(action, shape=" ".join([action.shape, *(t for t in targets if t not in action.shape)]))
        self.shell.add(action if action.inert else with_signs(action, self.shell, self.arguments, list(handled)))
