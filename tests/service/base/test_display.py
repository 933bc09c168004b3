import pytest
from hypothesis import given
from hypothesis import strategies as st

from service.base.display import visible


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("rm x\x1b[2K\rls", r"rm x\x1b[2K\rls"),
        ("a\u202eb", r"a\u202eb"),
        ("a\u200bb\u3164", r"a\u200bb\u3164"),
        ("a\xa0b\x9b", r"a\xa0b\x9b"),
        ("\U000e0041\ud800", r"\U000e0041\ud800"),
        ("a\n\tb", r"a⏎\tb"),
        ("café 日本語 שלום 🙂", "café 日本語 שלום 🙂"),
    ],
)
def test_hidden_characters_are_spelt_out(text, shown):
    assert visible(text) == shown


def test_layout_can_be_kept_without_carriage_returns():
    assert visible("a\r\n\tb", keep_newlines=True) == "a\\r\n\tb"


@given(st.text())
def test_the_result_is_printable_and_stable(text):
    assert visible(text).isprintable()
    assert visible(visible(text)) == visible(text)
