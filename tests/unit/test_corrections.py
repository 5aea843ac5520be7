"""A reviewer's reply, and what it does to the document."""

import io

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from flows.pseudonymize import replies
from flows.pseudonymize.corrections import merged
from flows.pseudonymize.document import find, replace
from flows.pseudonymize.inventory import Inventory, correction
from flows.pseudonymize.spans import Rules
from flows.text import Reader
from tests import pdfs

TEXT = "[PERSON_1] Lis (misiek), [PHONE_1], of Orlen or Smith and Sons, big_1, 7100,50 zł, 2 of 2\nTeam"
MAPPING = {"[PERSON_1]": "Ewa", "[PHONE_1]": "600100200"}
INVENTORY = Inventory({"issued": MAPPING, "columns": {"Team": 2}}, MAPPING, {}, TEXT)


class Review:
    def __init__(self, data, name=""):
        self.data, self.name = data.encode() if isinstance(data, str) else data, name
        self.corrections, self.issued = {}, {}
        self._work()

    def _work(self):
        findings = find(self.data, self.name, Rules(), self.corrections)
        result = replace(self.data, self.name, findings, self.issued)
        self.text, self.issued = result.text, self.issued | result.mapping
        stored = {"issued": self.issued, "columns": findings["columns"]}
        self.inventory = Inventory(stored, result.mapping, self.corrections, self.text)

    def says(self, words):
        report = Reader().show(replies.report(reply := replies.read(words, self.inventory), self.inventory))
        self.corrections = merged(self.corrections, correction(reply.hide, reply.show), self.issued)
        self._work()
        return report


@pytest.mark.parametrize(
    ("words", "hide", "show", "refused"),
    [
        ("Orlen.", ["Orlen"], [], []),
        ("please hide misiek and Orlen", ["misiek", "Orlen"], [], []),
        ("ukryj „misiek”, Orlen", ["misiek", "Orlen"], [], []),
        ("Smith and Sons, Orlen", ["Smith and Sons", "Orlen"], [], []),
        ("big_1", ["big_1"], [], []),
        ("[PERSON_1] Lis", ["Lis"], [], []),
        ("[PERSON_1] [PHONE_1]", [], ["[PERSON_1]", "[PHONE_1]"], []),
        ("show person_1 and phone_1.", [], ["[PERSON_1]", "[PHONE_1]"], []),
        ("[PERSON_1] E••", [], ["[PERSON_1]"], []),
        ("[PERSON_1], Orlen", ["Orlen"], ["[PERSON_1]"], []),
        ("[PERSON_1]\nOrlen", ["Orlen"], ["[PERSON_1]"], []),
        ("hide Lis, show PERSON_1", ["Lis"], ["[PERSON_1]"], []),
        ("pokaż PERSON_1 i ukryj kolumnę team", ["Team"], ["[PERSON_1]"], []),
        ("hide:\nOrlen\n[PERSON_1]", ["Orlen"], [], ["[PERSON_1]"]),
        ("hide 7100,50 zł, [PERSON_1]", ["7100,50 zł"], [], ["[PERSON_1]"]),
        ("hide Orlen, Lotos; show PERSON_9", ["Orlen"], [], ["Lotos", "PERSON_9"]),
        ("hide PERSON_1, show PERSON_1", [], [], ["[PERSON_1]", "[PERSON_1]"]),
        ("show Orlen", [], [], ["Orlen"]),
        ("hide 2", [], [], ["2"]),
        ("hide every 2", ["2"], [], []),
    ],
)
def test_a_reply_never_does_the_opposite_of_what_it_says(words, hide, show, refused):
    reply = replies.read(words, INVENTORY)
    assert [[thing.key for thing in things] for things in (reply.hide, reply.show)] == [hide, show]
    assert [words for words, _why in reply.refused] == refused


@pytest.mark.parametrize(
    "words",
    ["who is [PERSON_1]?", "[PERSON_1]?", "thanks, Orlen", "show me the original", "[PERSON_1] is my boss"],
)
def test_other_words_are_a_comment(words):
    assert replies.read(words, INVENTORY) is None


@settings(derandomize=True, max_examples=200)
@given(
    st.lists(
        st.sampled_from(["[PERSON_1]", "phone_1", "Lis", "2", "column", "Team", ",", "and", "?", "[", "x"])
    )
)
def test_a_reply_that_says_hide_uncovers_nothing(words):
    reply = replies.read(" ".join(["hide", *words]), INVENTORY)
    assert not (reply and reply.show)


def test_showing_a_token_changes_that_token_alone():
    review = Review("Pan Nowak called. Anna Nowak and Jan Nowak signed, and Emily Carter too.")
    before = review.text
    token = next(token for token, value in review.issued.items() if value == "Nowak")
    assert review.says(f"show {token}") == f"Shown: {token}"
    assert review.text == before.replace(token, "Nowak")
    review.says(f"hide {token}")
    assert review.text == before


def test_a_flats_number_is_hidden_in_its_place_alone():
    review = Review("Write to a@b.pl 2 about 2 desks by 2 May")
    assert "Not applied: 2. It stands in several places" in review.says("hide 2")
    review.says("hide [EMAIL_1] 2")
    assert review.text.endswith("] about 2 desks by 2 May")


ROWS = [("Item", "Team", "Grade"), ("desk", "alpha", "7"), ("lamp", "", "7"), ("alpha", "beta", "9")]


def workbook():
    book = Workbook()
    for row in ROWS:
        book.active.append([cell or None for cell in row])
    book.save(file := io.BytesIO())
    return file.getvalue()


def word_table():
    table = (word := docx.Document()).add_table(len(ROWS), 3)
    for row, texts in zip(table.rows, ROWS, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    word.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("", lambda: "\n".join(map("\t".join, ROWS))),
        ("a.tsv", lambda: "\n".join(map("\t".join, ROWS))),
        ("a.xlsx", workbook),
        ("a.docx", word_table),
        ("a.pdf", lambda: pdfs.pdf(pdfs.table(60, [60, 200, 400], ROWS))),
    ],
)
def test_a_column_is_hidden_whole_and_empty_cells_keep_their_places(name, make):
    review = Review(make(), name)
    assert review.says("hide column team") == "Hidden: column Team"
    assert "Item\tTeam\tGrade\ndesk\t[OTHER_1]\t7\nlamp\t\t7\nalpha\t[OTHER_2]\t9" in review.text
