import json

from hypothesis import given
from hypothesis import strategies as st

from service.agents.common.json_text import parse, rewrite

TEXT = st.text(' a/*"\\,é\n', max_size=4)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "b", "//", ""]), inner),
)


@given(VALUES, VALUES, st.sampled_from([None, 1, 4, "\t"]), st.booleans())
def test_any_value_can_become_any_other(old, new, indent, commented):
    text = json.dumps(old, indent=indent)
    if commented:
        text = text.replace("\n", " // note\n")
    assert parse(rewrite(text, new), comments=True) == new
    assert rewrite(text, old) == text


def test_the_rest_keeps_its_spelling():
    text = '{\n\t"a": [1,2],  "b": "\\u00e9",\n\t"c": 1.50\n}'
    expected = '{\n\t"a": [1,2],  "b": "\\u00e9",\n\t"c": 1.50,\n\t"d": [\n\t\ttrue\n\t]\n}'
    assert rewrite(text, parse(text) | {"d": [True]}) == expected


def test_a_comment_outlives_the_member_below_it():
    assert rewrite('{\n  "a": 1, // why\n  "b": 2\n}', {"a": 1}) == '{\n  "a": 1 // why\n}'
