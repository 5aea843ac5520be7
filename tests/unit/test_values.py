"""The reader of KEY=VALUE pairs and JSON, and values as people read them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from bot.engine.values import change, clip, describe, read_fields
from flows.text import Refusal

keys = st.from_regex(r"[a-z_][a-z0-9_]{0,5}", fullmatch=True)
scalars = st.none() | st.booleans() | st.integers(-(2**62), 2**62) | st.floats(-1e15, 1e15) | st.text()
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=5)
fields = st.dictionaries(keys, values, max_size=4)
PIECES = [
    "a=",
    " b=",
    "=",
    " ",
    "\n",
    "{",
    "}",
    "[",
    "]",
    '"',
    "“",
    "”",
    "'",
    ":",
    ",",
    "1",
    "e999",
    "NaN",
    "x",
]


@given(fields, st.sampled_from([" ", "  ", "\n"]), st.booleans())
def test_json_values_come_back_as_they_were_in_either_form(given_fields, gap, escaped):
    pairs = gap.join(
        f"{key}={json.dumps(value, ensure_ascii=escaped)}" for key, value in given_fields.items()
    )
    assert read_fields(pairs) == given_fields
    assert read_fields(json.dumps(given_fields, ensure_ascii=escaped)) == given_fields


@given(st.dictionaries(keys, st.from_regex(r"[A-Zż][a-z0-9.,]{0,5}( [a-z0-9]{1,5}){0,2}", fullmatch=True)))
def test_plain_words_need_no_quotes(texts):
    assert read_fields(" ".join(f"{key}={text}" for key, text in texts.items())) == texts


@given(st.from_regex(r"-?[0-9]{1,25}(\.[0-9]{1,4})?(e[0-9])?", fullmatch=True))
def test_a_text_field_keeps_its_digits_as_typed(digits):
    assert read_fields(f"id={digits} n=1", ["id"]) == {"id": digits, "n": 1}


@given(st.lists(st.sampled_from([*PIECES, "9" * 20, '"\\ud800"'])).map("".join) | st.text())
def test_any_words_are_refused_or_fit_in_a_checkpoint(words):
    serializer = JsonPlusSerializer()
    for typed in (words, f"k={words}", f'{{"k": {words}}}'):
        try:
            read = read_fields(typed)
        except Refusal:
            continue
        assert serializer.loads_typed(serializer.dumps_typed(read)) == read


@pytest.mark.parametrize(
    ("words", "read"),
    [
        ("", {}),
        ("a= b=2", {"a": "", "b": 2}),
        ("size=2 large desks n=1", {"size": "2 large desks", "n": 1}),
        ("a=007 b=NaN c=1,5", {"a": "007", "b": "NaN", "c": "1,5"}),
        ("url=https://x.example/?q=1", {"url": "https://x.example/?q=1"}),
        ("note=“x y=1” n=2", {"note": "x y=1", "n": 2}),
        ("{“a”: 1}", {"a": 1}),
        ('ids=[1, "a b=2"]', {"ids": [1, "a b=2"]}),
        ('item="Big" desk n=1', {"item": '"Big" desk', "n": 1}),
        ("band='Til Tuesday's n=1", {"band": "'Til Tuesday's", "n": 1}),
    ],
)
def test_what_people_type_on_a_phone(words, read):
    assert read_fields(words) == read


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("just words", "KEY=VALUE"),
        ("a=1 a=2", "a is given twice"),
        ('{"a": 1, "a": 2}', "a is given twice"),
        ('a={"b": 1, "b": 2}', "b is given twice"),
        ('{"a": NaN}', "valid JSON"),
        ("a=1e999", "too large"),
        (f"a={2**63}", "too large"),
        ('a="\\ud800"', "broken character"),
        ("a=" + "[" * 40 + "]" * 40, "nested"),
        ("a=" + "[" * 2000 + "]" * 2000, "nested"),
        ('a=[{"signoff_card": {}}]', "reserved"),
    ],
)
def test_a_refusal_names_its_cause(words, cause):
    with pytest.raises(Refusal, match=cause):
        read_fields(words)


@given(st.text(), st.integers(1, 20))
def test_a_clipped_text_fits_telegrams_count(text, limit):
    assert len(clip(text, limit).encode("utf-16-le")) <= 2 * limit
    assert text.startswith(clip(text, limit).removesuffix("…"))


def test_values_read_as_people_write_them():
    assert describe({"a": 900.0, "b": 10.05, "c": "1.0", "d": []}) == "a: 900\nb: 10.05\nc: 1.0\nd: []"
    assert change("log", ["a"], ["a", "b"]) == "log:\n  - …\n  - b"
    assert change("to", {"x": 1}, 2) == "to:\n  was:\n    x: 1\n  now: 2"
