"""What the model of the `names` extra is shown, and what becomes of its answers. A list stands in for it."""

import random

import pytest

from flows.pseudonymize.detect import detect, models
from flows.pseudonymize.detect.windows import MARGIN, STEP, chances


def names(text):
    return [text[start:end] for start, end, kind in detect(text) if kind == "PERSON"]


@pytest.fixture
def model_believes(monkeypatch, tmp_path):
    """Takes each word's chance, and returns the list of what the model gets to read."""

    def install(**chance_of):
        read = []

        def model(sentences):
            read.extend(map(" ".join, sentences))
            return [[chance_of.get(word, 0.0) for word in words] for words in sentences]

        monkeypatch.setattr(models, "folder", lambda: tmp_path)
        monkeypatch.setattr(models, "load", lambda: model)
        return read

    return install


@pytest.mark.parametrize("count", [0, 1, STEP - 1, STEP, STEP + 1, STEP + MARGIN + 1, 10 * STEP])
def test_each_word_of_a_long_text_gets_its_own_answer_once_and_with_context(count):
    chance = random.Random(count)
    text = "".join(f"{number}{chance.choice([' ', '  ', '\t', ' \0\0 '])}" for number in range(count))

    def model(sentences):
        for words in sentences:
            assert len(words) <= STEP + 2 * MARGIN
        # An answer is spoilt near an edge of the window that is not the text's.
        return [
            [
                n
                if int(words[0]) <= max(n - MARGIN, 0) and min(n + MARGIN, count - 1) <= int(words[-1])
                else -1
                for n in map(int, words)
            ]
            for words in sentences
        ]

    (answer,) = chances(model, [text])
    assert [(int(text[start:end]), person) for start, end, person in answer] == [(n, n) for n in range(count)]


def test_offsets_hold_where_lower_case_is_longer_or_a_word_is_cut():
    texts = [f"İİİ 😀 {'x' * 500}, O'Brien", "", "Ann"]
    answers = chances(lambda sentences: [list(map(len, words)) for words in sentences], texts)
    assert [[text[start:end] for start, end, _ in of] for text, of in zip(texts, answers, strict=True)] == [
        ["İİİ", "😀", "x" * 500, ",", "O'Brien"],
        [],
        ["Ann"],
    ]
    assert answers[0][2].person < 100


def test_a_repeated_line_is_read_once_and_one_with_nothing_to_decide_never(model_believes):
    read = model_believes(grace=0.9)
    assert names("is grace in\n\nthe invoice was approved\n\nis grace in") == ["grace", "grace"]
    assert read == ["is grace in"]


def test_the_parts_of_a_name_are_joined_without_the_possessive_and_hidden_throughout(model_believes):
    model_believes()
    text = "that is mark zorblax's desk"
    assert names(text) == []
    read = model_believes(mark=0.9, zorblax=0.9, s=0.9)
    assert names(f"{text}\nmail a@example.com to zorblax") == ["mark zorblax", "zorblax"]
    assert not any("example" in sentence for sentence in read)


def test_the_model_takes_no_name_away(model_believes):
    model_believes()
    assert names("We met Anna and Mr Zorblax.") == ["Anna", "Zorblax"]


def test_an_ordinary_word_needs_certainty_or_a_name_beside_it(model_believes):
    model_believes(shrimp=0.8, mark=0.8)
    assert names("Do you prefer Shrimp?") == []
    assert names("is mark shrimp in") == ["mark shrimp"]
    model_believes(shrimp=0.99)
    assert names("Do you prefer Shrimp?") == ["Shrimp"]


def test_the_full_stop_of_a_title_ends_no_sentence(model_believes):
    model_believes(deters=0.99)
    assert names("it is dr. deters") == ["deters"]


@pytest.mark.parametrize("text", ["Hope this helps with the bill", "DW: the bill", "Total: the bill"])
def test_labels_and_verbs_stay(model_believes, text):
    model_believes(hope=0.99, dw=0.99, total=0.99)
    assert names(text) == []


def test_of_polish_the_model_sees_only_doubtful_words(model_believes):
    read = model_believes(benkler=0.9, sęk=0.99, zycie=0.99)
    assert names("czy benkler i daniel sęk wiedzą, że to jest zycie") == ["benkler", "daniel sęk"]
    assert read == ["benkler", "daniel sęk"]


def test_in_polish_with_capitals_a_word_without_one_is_no_name(model_believes):
    model_believes(benkler=0.9)
    assert names("To jest nowy benkler, który kupiła Anna.") == ["Anna"]
