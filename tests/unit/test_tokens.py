import pytest
from hypothesis import given
from hypothesis import strategies as st

from flows.pseudonymize.spans import Span
from flows.pseudonymize.tokens import TOKEN, assign, edited, hint, restorations

MAPPING = {
    "[PERSON_1]": "Anna Nowak",
    "[PERSON_10]": "Jan Lis",
    "[STAFF_ID_1]": r"K\1",
    "[ID_1]": "ABA300000",
}
TRICKY = [
    "[",
    "]",
    "\\",
    "_",
    " ",
    "1",
    "2",
    "a",
    "ID",
    "id",
    "X_ID",
    "[ID_1]",
    "ID_2",
    r"\[id\_1\]",
    "［",
    "］",
    "ż",
]


def restore_text(text, mapping):
    return edited(text, restorations([text], mapping).get(0, []))


def hide(text, *spans):
    edits, mapping = assign([text], {0: [Span(*span) for span in spans]})
    return edited(text, edits[0]), mapping


def test_tokens_are_numbered_by_first_appearance_and_equal_values_share_one():
    text, mapping = hide(
        "Ola, Jan, 123, Ola", (15, 18, "PERSON"), (10, 13, "ID"), (0, 3, "PERSON"), (5, 8, "PERSON")
    )
    assert text == "[PERSON_1], [PERSON_2], [ID_1], [PERSON_1]"
    assert mapping == {"[PERSON_1]": "Ola", "[PERSON_2]": "Jan", "[ID_1]": "123"}


def test_overlapping_spans_are_hidden_as_one():
    assert hide("a 1234567 b", (2, 6, "ID"), (4, 9, "PHONE")) == ("a [ID_1] b", {"[ID_1]": "1234567"})


def test_a_token_in_the_input_is_never_handed_out():
    assert hide("Ola [PERSON_1] [person_2] PERSON_3", (0, 3, "PERSON"))[1] == {"[PERSON_4]": "Ola"}


def test_a_users_kind_becomes_a_plain_token():
    assert hide("x", (0, 1, 'numer "działki"'))[0] == "[NUMER_DZIALKI_1]"


@pytest.mark.parametrize(
    ("answer", "restored"),
    [
        (r"Dear \[PERSON\_1\],", "Dear Anna Nowak,"),
        ("**[Person_1]** and [person 10]", "**Anna Nowak** and Jan Lis"),
        ("PERSON_1's and PERSON_10's", "Anna Nowak's and Jan Lis's"),
        ("请联系【PERSON_1】或PERSON_10。", "请联系Anna Nowak或Jan Lis。"),
        (r"[STAFF\_ID\_1] [ID_1]", r"K\1 ABA300000"),
        ("[PERSON_2], person_1, USER_ID_1, PERSON_100", "[PERSON_2], person_1, USER_ID_1, PERSON_100"),
    ],
)
def test_restoring_reads_tokens_as_chatbots_write_them(answer, restored):
    assert restore_text(answer, MAPPING) == restored


@given(st.data(), st.one_of(st.text(), st.lists(st.sampled_from(TRICKY), max_size=25).map("".join)))
def test_restoring_gives_back_the_original_whatever_was_hidden(data, text):
    offsets = st.integers(0, len(text))
    spans = data.draw(st.lists(st.tuples(offsets, offsets, st.sampled_from(["ID", "X_ID", "ż"])), max_size=5))
    hidden, mapping = hide(text, *spans)
    assert all(TOKEN.fullmatch(token) for token in mapping)
    assert restore_text(hidden, mapping) == text


@pytest.mark.parametrize(
    ("original", "shown"),
    [
        ("44051401359", "•••••••••59"),
        ("Anna Nowak", "A••• N••••"),
        ("jan@firma.pl", "j••@f••••.••"),
        ("Li", "•••"),
        ("1234", "•••"),
    ],
)
def test_a_hint_shows_initials_or_last_digits(original, shown):
    assert hint(original) == shown


@given(st.text(min_size=1))
def test_a_hint_shows_at_most_a_third(original):
    assert sum(map(str.isalnum, hint(original))) <= sum(map(str.isalnum, original)) / 3
