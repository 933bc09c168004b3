"""What holds for any command. Commands here are only text."""

import shlex

from hypothesis import given, settings
from hypothesis import strategies as st

from resolver.assess import Assessor
from resolver.assess.rulebook.book import built_in
from resolver.assess.shell.builtins import BUILTINS
from resolver.types.blocker import Blocker
from resolver.types.facts import Machine, NoFacts

ASSESSOR = Assessor(Machine("/home/dev", NoFacts()))
RULES = built_in().rules
# The rules' own examples, where they are one command of plain words.
PLAIN = sorted({c for rule in RULES for c in rule.matches if all(shlex.quote(w) == w for w in c.split())})
COMMANDS = st.sampled_from([command for command in PLAIN if "=" not in command.split()[0]])
PROGRAMS = sorted({c.split()[0] for c in PLAIN} | set(BUILTINS))
READ_BY_CODE = sorted({name for rule in RULES if rule.reader for c in rule.command for name in c.split()[0].split("|")})
SYNTAX = """; && || | & ( ) { } $( ` ' " \\ < > >> << <<< <( ${ $(( [[ ]] # ! * ~ = if then fi for in do done case"""
OPERANDS = "-- - {} ::: + $x $@ '' . .. / a:b -c -e -f -i -m -o -I -C -exec -name x=1 .env http://[ @ % push é"
PIECES = [*SYNTAX.split(), *OPERANDS.split(), "\n", "\0"]
WRAPPERS = ["env {}", "nohup {}", "timeout 5 {}", "nice -n 5 {}", "command {}", "( {} )", "{{ {}; }}", "{} 2>&1"]
quick = settings(derandomize=True, max_examples=200, deadline=None, database=None)


def assess(command=None, **fields):
    assessment = ASSESSOR.assess(Blocker(command=command, project="/home/dev/proj", **fields))
    assert "assess.fault" not in [action.rule for action in assessment.actions]
    return assessment


def risk(command):
    assessment = assess(command)
    return assessment.score, assessment.hard_rule, {action.shape for action in assessment.actions if not action.inert}


@quick
@given(COMMANDS, COMMANDS, st.sampled_from(["; ", " && ", " || ", "\n", " & "]))
def test_adding_an_action_never_lowers_risk(first, second, joint):
    both = assess(first + joint + second)
    for part in (assess(first), assess(second)):
        assert both.score >= part.score
        assert both.hard_rule or not part.hard_rule


@quick
@given(COMMANDS, st.data())
def test_quoting_and_spacing_change_nothing(command, data):
    spellings = st.sampled_from(["{}", "'{}'", '"{}"', "''{}", "$'{}'", "\\{}"])
    gaps = st.sampled_from([" ", "   ", "\t", " \\\n "])
    respelt = "".join(data.draw(gaps) + data.draw(spellings).format(word) for word in command.split())
    assert risk(respelt) == risk(command)


@quick
@given(COMMANDS, st.lists(st.sampled_from([*WRAPPERS, "sh -c"]), min_size=1, max_size=3))
def test_wrapping_changes_nothing(command, wrappers):
    wrapped = command
    for wrapper in wrappers:
        if wrapper == "sh -c" or wrapped.startswith(("(", "{")):
            wrapped = f"sh -c {shlex.quote(wrapped)}"
        else:
            wrapped = wrapper.format(wrapped)
    assert risk(wrapped) == risk(command)


@settings(quick, max_examples=600)
@given(
    st.sampled_from(PROGRAMS) | st.sampled_from(READ_BY_CODE) | COMMANDS,
    st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=8),
    st.sampled_from([" ", ""]),
)
def test_no_command_crashes_it(start, pieces, gap):
    assess(f"{start} {gap.join(pieces)}")


@quick
@given(
    st.sampled_from(["Read", "Write", "Edit", "Grep", "WebFetch", "apply_patch", "shell", "mcp__db__query", "Other"]),
    st.text(min_size=1).filter(str.strip),
    st.dictionaries(
        st.sampled_from(["path", "file_path", "command", "content", "url", "sql", "patch", "edits", "workdir"]),
        st.recursive(st.none() | st.integers() | st.text() | st.sampled_from(PIECES), st.lists, max_leaves=3),
    ),
)
def test_no_call_crashes_it(tool, text, arguments):
    assess(tool=tool, target=text, input=arguments)
    assess(summary=text)


def test_characters_beyond_ascii_are_words_and_never_reach_the_parser():
    assert assess("echo {1..\U000f0000}").score == 0
    assert assess("echo größe\u2003#; git reset --hard").hard_rule == "git-work"
    assert any(action.opaque for action in assess("cat <<É\nÈ\nÉ").actions)
