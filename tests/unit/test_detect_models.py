"""How the models' opinions are weighed. The real models run only where they are installed."""

from types import SimpleNamespace

import pytest

from flows.pseudonymize.detect import detect, models
from flows.pseudonymize.detect.words import WORD


def names(text):
    return [text[start:end] for start, end, kind in detect(text) if kind == "PERSON"]


@pytest.fixture
def models_that_find(monkeypatch):
    def install(*, spacy=(), bert=None):
        def entities(text):
            starts = {name: text.index(name) for name in spacy if name in text}
            return [
                SimpleNamespace(start_char=at, end_char=at + len(n), label_="PERSON")
                for n, at in starts.items()
            ]

        def chances(texts):
            return (
                [(*word.span(), bert.get(word[0], 0.0)) for word in WORD.finditer(text)] for text in texts
            )

        pipeline = SimpleNamespace(pipe=lambda texts, **_: (SimpleNamespace(ents=entities(t)) for t in texts))
        monkeypatch.setattr(models, "spacy_model", lambda name: pipeline)
        monkeypatch.setattr(
            models, "bert", lambda: None if bert is None else SimpleNamespace(chances=chances)
        )

    return install


def test_a_model_adds_a_name_without_its_possessive(models_that_find):
    models_that_find(spacy=["Hall's"])
    assert names("First line.\nHall's offer is good.") == ["Hall"]


def test_two_models_overrule_a_guess_but_not_a_known_or_announced_name(models_that_find):
    text = "We run Zabbix, as Anna and Mr Zorblax wish."
    models_that_find()
    assert names(text) == ["Zabbix", "Anna", "Zorblax"]
    models_that_find(bert={})
    assert names(text) == ["Anna", "Zorblax"]


def test_an_ordinary_word_needs_both_models(models_that_find):
    text = "Do you prefer Shrimp?"
    models_that_find(bert={"Shrimp": 0.9})
    assert names(text) == []
    models_that_find(bert={"Shrimp": 0.9}, spacy=["Shrimp"])
    assert names(text) == ["Shrimp"]


@pytest.mark.parametrize(
    ("text", "word"), [("Hope this helps, Anna.", "Hope"), ("DW: Anna", "DW"), ("PESEL for Anna", "PESEL")]
)
def test_models_do_not_make_people_of_labels_and_verbs(models_that_find, text, word):
    models_that_find(bert={word: 0.9}, spacy=[word])
    assert names(text) == ["Anna"]


def test_the_real_bert_tells_a_person_from_a_place():
    if not (bert := models.bert()):
        pytest.skip("the models of the `names` extra are not installed")
    texts = ["Wolfgang Brzezinski lives in Berlin", "Hello"]
    people = [
        [text[start:end] for start, end, chance in words if chance > 0.5]
        for text, words in zip(texts, bert.chances(texts), strict=True)
    ]
    assert people == [["Wolfgang", "Brzezinski"], []]
