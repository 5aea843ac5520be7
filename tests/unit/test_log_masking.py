"""What is left of a flow's words, and of an error, in the production log."""

import json
import traceback

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.log_masking import TEXT_LIMIT, known_secrets, mask
from flows.pseudonymize.spans import Rules
from tests.office import ACME, PESEL


def masked(words, **options):
    return mask(words, Rules(), [], **options)


@pytest.mark.parametrize(
    ("words", "gone"),
    [
        (repr({"customer": "Jan Kowalski", "note": f"id:\n{PESEL}"}), f"Kowalski {PESEL}"),
        (json.dumps({"who": "Paweł Zając"}), "Pawe Zaj"),
        ("GET /people?mail=jan%40firma.pl&name=Jan%20Kowalski", "firma Kowalski"),
        (f"\x1b[31m{ACME}\x1b[0m", f"{ACME} \x1b"),
        ("postgresql://app:hunter2@db/shop", "hunter2"),
        ("password=hunter2 {'api_key': 'two words'}", "hunter2 words"),
        ("Authorization: Bearer abc.def", "abc"),
        ("https://example.com/bot123456789:AAE-bcdefghijklmnopqrstuvwxyz01234/getMe", "bcdefg"),
        ("Incorrect key sk-proj-abcdefghijklmnopqrstuv", "abcdefg"),
        ("signed with Zm9vYmFyQmF6UXV4MTIzNDU2Nzg5MGFiY2RlZg", "Zm9v"),
        ("x " * (TEXT_LIMIT // 2 - 8) + "DE89 3704 0044 0532 0130 00", "3704"),
    ],
)
def test_personal_data_and_secrets_go_however_they_are_written(words, gone):
    assert [word for word in gone.split(" ") if word in masked(words)] == []


@pytest.mark.parametrize(
    "words", ["KeyError: 'amount'", "refund-12: HTTP 503 from https://api.example.com/v1, 812 tokens used"]
)
def test_plain_facts_stay(words):
    assert masked(words) == words


def test_the_operators_own_secrets_and_rules_count():
    secrets = known_secrets(
        [{"SHOP_TOKEN": "bluebird", "SHOP_URL": "shop.example", "KEYS": "1", "NONE": None}]
    )
    rules = Rules({"BADGE": r"K-\d{7}"})
    assert (
        mask("bluebird at shop.example, 1 K-1234567", rules, secrets) == "[SECRET] at shop.example, 1 [BADGE]"
    )


def test_a_traceback_keeps_every_frame_and_cause():
    def deep(levels):
        return deep(levels - 1) if levels else int("bluebird")

    try:
        try:
            deep(2)
        except ValueError as cause:
            raise ExceptionGroup("several", [cause]) from OSError(f"no account for {PESEL}")
    except ExceptionGroup as error:
        trace = "".join(traceback.format_exception(error))

    theirs, ours = masked(trace), masked(trace, ours=True)
    assert theirs.count(f'File "{__file__}", line') == ours.count(__file__) == trace.count(__file__) > 4
    assert "OSError: no account for [PESEL]" in theirs and "levels - 1" not in theirs
    assert "'bluebird'" in theirs and "bluebird" not in ours


@given(st.text("\\u0d8%\"' |\n\x1bFile:/@="), st.text("\\u0d8%\"' |\n\x1bFile:/@="))
def test_no_surroundings_break_it(before, after):
    assert PESEL not in masked(f"{before} PESEL {PESEL} {after}")
