"""Reads a word as Polish, in any inflected form."""

import re

from flows.pseudonymize.detect import cues, cutoffs
from flows.pseudonymize.detect.brands import BRANDS
from flows.pseudonymize.detect.english import SURNAME_ENDING, in_english
from flows.pseudonymize.detect.folding import bare
from flows.pseudonymize.detect.lexicon import (
    RARE,
    english_cluster,
    english_frequency,
    firms_and_towns,
    lists,
    polish_readings,
    with_accents,
)
from flows.pseudonymize.detect.word import Word

_CASE_ENDING = re.compile(r"(?<=...)(?:iego|iemu|owie|ami|owi|ego|emu|iem|iej|ej|em|ie|im|ym|[aeiouy])$")
# Of towns, of peoples, and of the genitive that only lifeless things have.
_THINGS_ENDING = re.compile(r"...(?:ów|ice|icach|owo|[dtgkpf]u)$")


def in_polish(word: str) -> Word:
    if word in cues.SHORT_NAMES_PL:
        return Word(given=True, usually_given=True)
    readings = polish_readings(word)
    if word in cues.USUALLY_SURNAMES_PL or readings.surnames & cues.USUALLY_SURNAMES_PL - {"mazur"}:  # Mazury
        return Word(surname=True)
    if not any(readings):
        foreign = _foreign_in_polish(word)
        if (
            foreign.only_personal
            or english_frequency(word.title()) > cutoffs.TOP_30_000
            or with_accents(word) == word
        ):
            return foreign
        return in_polish(with_accents(word))
    if readings.ordinary & cues.INSTITUTIONS_PL:
        return Word(ordinary=True, thing=True)
    popular = {
        name
        for name in readings.given_names - cues.SELDOM_NAMES_PL
        if bare(name) in lists().given_names
        or name in cues.SHORT_NAMES_PL
        or name.endswith(("ek", "uś", "aś", "sia"))
    }
    known_abroad = word in lists().given_names or english_frequency(word.title()) > RARE
    abroad = in_english(word) if known_abroad else Word()
    given = (
        bool(readings.given_names)
        or abroad.usually_given
        or (abroad.given and not readings.ordinary and not abroad.thing)
    )
    surname = bool(readings.surnames) or (abroad.only_personal and english_cluster(word.title()) != 0)
    listed = not lists().surnames.isdisjoint(map(bare, readings.surnames))
    towns = set(map(bare, readings.places))
    well_known = not lists().places.isdisjoint(towns) or not (listed or firms_and_towns().isdisjoint(towns))
    thing = (
        well_known
        or bool(readings.other_names and not popular)
        or bool(readings.places and not surname and not given)
    )
    ordinary = bool(readings.ordinary - popular)
    # "Kowalski" is an adjective too, and a hamlet, but hardly ever.
    sure = word in popular or (popular and word.endswith("owi"))  # "Adamowi" is an adjective too
    if sure or (listed and not thing and (not ordinary or SURNAME_ENDING.search(word))):
        return Word(given, surname, usually_given=bool(popular))
    return Word(
        given,
        surname,
        ordinary,
        thing,
        village=bool(readings.places and not popular),
        usually_given=bool(popular),
    )


def _foreign_in_polish(word: str) -> Word:
    """A foreign word, perhaps with a Polish ending."""
    foreign = in_english(word)
    if foreign.unknown and (stem := in_english(base := _CASE_ENDING.sub("", word))).only_personal:
        return stem
    if foreign.unknown and (base in BRANDS or _THINGS_ENDING.search(word)):
        return Word(thing=True)
    if foreign.ordinary and not foreign.personal and english_frequency(word) < cutoffs.TOP_16_000:
        return Word()  # too rare to have been borrowed
    return foreign


def without_ending(word: str) -> str:
    return _CASE_ENDING.sub("", bare(word))
