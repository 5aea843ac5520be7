"""Lets the model of the `names` extra add names that the rules missed. It never takes one away."""

from collections.abc import Iterator
from typing import NamedTuple

from flows.pseudonymize.detect import cues, models
from flows.pseudonymize.detect.labels import header_meaning
from flows.pseudonymize.detect.lexicon import accented_spellings
from flows.pseudonymize.detect.row import Row
from flows.pseudonymize.detect.stretches import Stretch
from flows.pseudonymize.detect.windows import Chance, chances
from flows.pseudonymize.detect.word import Word
from flows.pseudonymize.detect.words import WORD, look_up
from flows.pseudonymize.spans import Span

Reading = tuple[Stretch, list[Span]]  # a stretch and the names in it

_LIKELY, _SURE = 0.5, 0.95  # the model's chance that a word is a person's
_NO_NAME = cues.GRAMMAR | cues.HONORIFICS | cues.GREETINGS | cues.CLOSINGS | cues.OFFICE_WORDS | {"św"}


class _Open(NamedTuple):
    """A word that the rules left readable."""

    start: int
    end: int
    text: str
    facts: Word


class _Question(NamedTuple):
    text: str
    at: int  # where the word that decides stands in the text
    needed: float


def correct(readings: list[Reading]) -> None:
    """Adds to each reading's names in place."""
    if not models.folder():
        return
    _add_english([reading for reading in readings if not reading[0].polish])
    _add_polish([reading for reading in readings if reading[0].polish])


def _ask(texts: list[str]) -> list[list[Chance]]:
    """Loading takes seconds, so it waits for the first question."""
    model = models.load() if texts else None
    return chances(model, texts) if model else [[] for _ in texts]


def _open_words(stretch: Stretch, names: list[Span]) -> Iterator[_Open]:
    for word in WORD.finditer(stretch.text):
        start, end = word.span()
        if word[0].lower() not in _NO_NAME and not any(n.start < end and start < n.end for n in names):
            yield _Open(start, end, word[0], look_up(word[0].lower(), stretch.polish))


def _is_beside(text: str, word: _Open, names: list[Span]) -> bool:
    return any(" " in (text[name.end : word.start], text[word.end : name.start]) for name in names)


def _add_english(readings: list[Reading]) -> None:
    # The model is slow, so it reads only where there is something to decide.
    chosen = [reading for reading in readings if _may_hide_a_name(*reading)]
    for (stretch, names), answer in zip(chosen, _ask([stretch.text for stretch, _ in chosen]), strict=True):
        chance = {start: person for start, _, person in answer}
        likely = [word for word in _open_words(stretch, names) if chance.get(word.start, 0) > _LIKELY]
        names += [_span(word) for word in likely if _can_stand_alone(stretch.text, word, chance[word.start])]
        names += [
            _span(word)
            for word in _open_words(stretch, names)
            if word in likely and _is_beside(stretch.text, word, names)
        ]


def _may_hide_a_name(stretch: Stretch, names: list[Span]) -> bool:
    for word in _open_words(stretch, names):
        if _is_beside(stretch.text, word, names) or _follows_a_title(stretch.text, word):
            return True
        capitalised = word.start > 0 and word.text.istitle()
        if len(word.text) > 1 and (word.facts.personal or word.facts.unknown or capitalised):
            return True
    return False


def _follows_a_title(text: str, word: _Open) -> bool:
    before = text[max(0, word.start - 12) : word.start].lower()
    return not cues.HONORIFICS.isdisjoint(WORD.findall(before)[-1:])


def _can_stand_alone(text: str, word: _Open, chance: float) -> bool:
    """With little around them, the model takes "DW", "Total:" and "Hope this helps" for people."""
    facts, after = word.facts, text[word.end :]
    if len(word.text) == 1 or (word.text.isupper() and len(word.text) < 5 and not facts.given):
        return False
    if facts.ordinary and text[: word.start].rstrip()[-1:] in ".!?" and not _follows_a_title(text, word):
        following = WORD.findall(after[:12].lower())[:1]
        if not following or following[0] in cues.AFTER_A_VERB or after[0] == ":" or header_meaning(word.text):
            return False
    return facts.personal or facts.unknown or chance > _SURE


def _add_polish(readings: list[Reading]) -> None:
    """The model can't read Polish, but it knows what names look like, so it is shown only doubtful words.

    Where the writer used capitals, it knows no better than the rules.
    """
    careless = [
        (stretch, names) for stretch, names in readings if stretch.text.islower() or Row(stretch).careless
    ]
    for question_about in (_alone, _with_its_neighbour):
        asked = [
            (names, word, question)
            for stretch, names in careless
            for word in _open_words(stretch, names)
            if _is_doubtful(word) and (question := question_about(stretch.text, word, names))
        ]
        answers = _ask([question.text for _, _, question in asked])
        for (names, word, question), answer in zip(asked, answers, strict=True):
            if any(start == question.at and person > question.needed for start, _, person in answer):
                names.append(_span(word))


def _is_doubtful(word: _Open) -> bool:
    if len(word.text) < 3 or not word.text.islower() or not (word.facts.personal or word.facts.unknown):
        return False
    # "zycie" is a surname, but far more often "życie" typed in a hurry.
    return not any(
        look_up(other, True).ordinary for other in accented_spellings(word.text) if other != word.text
    )


def _alone(text: str, word: _Open, names: list[Span]) -> _Question | None:
    facts = word.facts
    if facts.unknown:
        return _Question(word.text, 0, _LIKELY)
    if facts.only_personal and not facts.village:
        return _Question(f"about {word.text}'s", len("about "), _LIKELY)  # a frame that favours a person
    return None


def _with_its_neighbour(text: str, word: _Open, names: list[Span]) -> _Question | None:
    """As the "sęk" of "daniel sęk"."""
    for name in names:
        if text[name.end : word.start] == " ":
            return _Question(text[name.start : word.end], word.start - name.start, _SURE)
        if text[word.end : name.start] == " " and (word.facts.given or word.facts.unknown):
            return _Question(text[word.start : name.end], 0, _SURE)
    return None


def _span(word: _Open) -> Span:
    return Span(word.start, word.end, "PERSON")
