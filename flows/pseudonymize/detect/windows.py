"""Shows texts to the model in windows that it can take, and tells where its answers belong."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from flows.pseudonymize.detect.words import WORD

type Model = Callable[[list[tuple[str, ...]]], list[list[float]]]

STEP, MARGIN = 48, 8  # words that a window answers for, and words of context on either side of those
_LONGEST_WORD_CHARS = 30
_TOKEN = re.compile(rf"{WORD.pattern}|\d+|[^\s\0]")


class Chance(NamedTuple):
    start: int
    end: int
    person: float


class _Window(NamedTuple):
    words: tuple[str, ...]
    lead: int  # how many of them are context before the first place
    places: list[tuple[int, int]]


def chances(model: Model, texts: list[str]) -> list[list[Chance]]:
    """For each text, how likely each of its words and signs is to be part of a person's name."""
    windows = [list(_windows(text)) for text in texts]
    # Each is read once, and beside others of its length, since a batch is as slow as its longest.
    distinct = sorted(
        {window.words for of_text in windows for window in of_text},
        key=lambda words: (len(" ".join(words)), words),
    )
    answers = dict(zip(distinct, model(distinct), strict=True))
    return [
        [
            Chance(*place, answers[words][at])
            for words, lead, places in of_text
            for at, place in enumerate(places, lead)
        ]
        for of_text in windows
    ]


def _windows(text: str) -> Iterator[_Window]:
    places = [token.span() for token in _TOKEN.finditer(text)]
    words = tuple(text[start:end][:_LONGEST_WORD_CHARS].lower() for start, end in places)
    for first in range(0, len(words), STEP):
        lead = min(first, MARGIN)
        yield _Window(words[first - lead : first + STEP + MARGIN], lead, places[first : first + STEP])
