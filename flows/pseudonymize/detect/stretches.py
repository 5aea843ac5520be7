"""Cuts text into short stretches, each in one language."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from flows.pseudonymize.detect import cutoffs
from flows.pseudonymize.detect.cues import ENGLISH_GRAMMAR, POLISH_GRAMMAR
from flows.pseudonymize.detect.lexicon import (
    english_dictionary,
    english_frequency,
    polish_readings,
    with_accents,
)
from flows.pseudonymize.detect.words import CACHED_WORDS, WORD, look_up

# A line, or in a long one a few sentences.
_STRETCH = re.compile(
    r"[^\n]{1,400}(?![^\n])|[^\n]{100,600}?[a-ząęół]{5}[.!?] |[^\n]{1,800}[ ,;]|[^\n]{1,800}"
)
_POLISH_SPELLING = re.compile("[ąćęłńśźż]|rz|cz|dz")
_ANY_LETTER = re.compile(r"[^\W\d_]")


class Stretch(NamedTuple):
    start: int
    text: str
    polish: bool


def is_mostly_polish(texts: list[str]) -> bool:
    """Judged by how the document begins."""
    lines = (line for text in texts[:40] for line in text[:400].lower().splitlines()[:10])
    return sum(map(_polish_lead, lines)) > 0


def stretches(text: str, polish: bool) -> Iterator[Stretch]:
    """A stretch that doesn't show its language has that of the one before, and the first has `polish`."""
    for match in _STRETCH.finditer(text):
        if _ANY_LETTER.search(match[0]):
            if lead := _polish_lead(match[0].lower()):
                polish = lead > 0
            yield Stretch(match.start(), match[0], polish)


def _polish_lead(text: str) -> int:
    """Positive for Polish, negative for English, and 0 where the words don't tell."""
    words = text.split()
    lead = len(POLISH_GRAMMAR.intersection(words)) - len(ENGLISH_GRAMMAR.intersection(words))
    if abs(lead) < 2:
        for word in WORD.findall(text[:100])[:8]:
            if abs(lead := lead + _vote(word)) > 2:
                break
    if not lead and len(words) < 4:
        return sum(with_accents(word) != word for word in WORD.findall(text))
    return lead


@lru_cache(CACHED_WORDS)
def _vote(word: str) -> int:
    if len(word) < 3:
        return 0
    if english_frequency(word) > cutoffs.TOP_16_000:
        return -1
    if _POLISH_SPELLING.search(word):
        return 1
    if english_frequency(word.title()) > cutoffs.TOP_93_000 and look_up(word, False).personal:
        return 0  # names travel
    readings = polish_readings(word)
    named = readings.given_names or readings.surnames
    if word in english_dictionary() and not any(readings):
        return -1
    return int(bool(readings.ordinary or (named and english_frequency(word.title()) < cutoffs.TOP_53_000)))
