"""Signs that a word which could be a name stands for a place, a firm or a product here."""

import re

from flows.pseudonymize.detect import cues
from flows.pseudonymize.detect.brands import BRANDS
from flows.pseudonymize.detect.english import SURNAME_ENDING
from flows.pseudonymize.detect.folding import bare
from flows.pseudonymize.detect.lexicon import (
    firms_and_towns,
    is_impersonal_noun,
    lists,
    polish_readings,
)
from flows.pseudonymize.detect.row import Row

_OPENING_QUOTES, _CLOSING_QUOTES = ('"', "„", "“", "«"), ('"', "”", "»")
_OWNERS_ENDING = re.compile(r"(?:[ayi]|ego|ej|owi|emu?|ą|ę)$")


def names_a_thing(row: Row, first: int, last: int) -> bool:
    if last > first and all(token.lower in BRANDS for token in row.tokens[first : last + 1]):
        return True
    if row.polish:
        return _in_polish(row, first, last)
    return first == last and _in_english(row, first)


def is_well_known(row: Row, index: int) -> bool:
    """As a name: the lists have it, or its ending tells."""
    lower = row.tokens[index].lower
    forms = {bare(lower), *map(bare, polish_readings(lower).surnames)}
    return row.word(index).usually_given or bool(SURNAME_ENDING.search(lower) or forms & lists().surnames)


def acts(row: Row, index: int) -> bool:
    """Whether a verb in the past follows, as in "Wilk nie przyszedł"."""
    if row.is_capitalised(index + 1) or row.before(index) in cues.GRAMMAR - {
        "and",
        "but",
        "that",
        "when",
        "że",
    }:
        return False
    if not row.polish:
        return row.after(index).endswith("ed")
    verb = row.after(index + 1) if row.after(index) == "nie" else row.after(index)
    return verb.endswith(("ł", "ła")) and not is_impersonal_noun(verb)


def _in_polish(row: Row, first: int, last: int) -> bool:
    before = row.before(first, (" ", ". "))
    if before in cues.BEFORE_A_PLACE_PL and not row.shouted:
        return len(before) > 2 or before[0] != "w" or not is_well_known(row, first)  # "w Annie" is rare
    if (
        row.follows_a_things_word(first)
        and first == last
        and not row.tokens[first].lower.endswith(("a", "ego", "ej"))
    ):
        return not row.word(first).usually_given
    if any(is_well_known(row, index) for index in range(first, last + 1)):
        return False
    if (
        row.gap(first).endswith("(")
        and row.word(first).unknown
        and row.after(last)
        and row.word(last + 1).unknown
    ):
        return True  # a species, in Latin
    if row.gap(first).endswith(_OPENING_QUOTES) and row.gap(last + 1).startswith(_CLOSING_QUOTES):
        return not row.word(first).given
    # "silnik Rotax" is an engine, but "samochód Rotaxa" is somebody's car.
    uninflected = not _OWNERS_ENDING.search(row.tokens[last].lower)
    noun = row.before(first)
    personal = row.word(first).given or row.has_a_persons_neighbour(first, last) or acts(row, last)
    return uninflected and not personal and is_impersonal_noun(noun)


def _in_english(row: Row, index: int) -> bool:
    word, before = row.word(index), row.before(index)
    if row.after(index, ("'",)) == "s":
        return False
    if bare(row.tokens[index].lower) in firms_and_towns():
        beside = {row.before(index, (", ",)), row.after(index, (", ",))} - {""}
        in_a_region = any(
            name in lists().places or (word.thing and name in firms_and_towns()) for name in beside
        )
        is_of_it = before == "of" and row.before(index - 1) in cues.SETTLEMENTS
        return (
            is_of_it
            or before in cues.PLACE_PREPOSITIONS
            or (in_a_region and (word.thing or not word.usually_given))
        )
    return False
