"""Looks words up in the language around them, and remembers the answers."""

import re
from functools import lru_cache

from flows.pseudonymize.detect import cues, cutoffs
from flows.pseudonymize.detect.brands import BRANDS
from flows.pseudonymize.detect.english import SURNAME_ENDING, capital_odds, in_english
from flows.pseudonymize.detect.folding import LETTER, bare
from flows.pseudonymize.detect.lexicon import (
    accented_spellings,
    english_frequency,
    lists,
    polish_readings,
    with_accents,
)
from flows.pseudonymize.detect.polish import in_polish, without_ending
from flows.pseudonymize.detect.word import Word

WORD = re.compile(rf"(?:[OD]'(?=[A-Z]))?[{LETTER}]++")
CACHED_WORDS = 50_000

_NO_NAME = cues.HONORIFICS | cues.GREETINGS | cues.OFFICE_WORDS | cues.CONTRACTIONS
_POLISH_SURNAME = (
    "ski",
    "cki",
    "ska",
    "cka",
    "skiego",
    "skiemu",
    "skim",
    "skiej",
    "ską",
    "wicz",
    "czyk",
    "ak",
    "uk",
)


@lru_cache(CACHED_WORDS)
def look_up(word: str, polish: bool) -> Word:
    """`word` is in lower case. `polish` is the language around it."""
    if word in _NO_NAME or word in (cues.POLISH_GRAMMAR if polish else cues.GRAMMAR):
        return Word(ordinary=True)
    facts = in_polish(word) if polish else in_english(word)
    return Word(surname=facts.personal, ordinary=facts.ordinary, thing=True) if word in BRANDS else facts


@lru_cache(CACHED_WORDS)
def is_name_in_lower_case(word: str, polish: bool, careless: bool) -> bool:
    """Whether it is a name even without its capital, as in a chat. Rare ones need a `careless` line."""
    if len(word) < 3 or english_frequency(word) > cutoffs.TOP_5_500:
        return False
    if careless and not polish and SURNAME_ENDING.search(word) and bare(word) in lists().surnames:
        return True
    # Most words end here, without the cost of a look-up.
    if word not in lists().given_names and not (careless if polish else capital_odds(word) > 0):
        return False
    facts = look_up(word, polish)
    odds_of_a_name = cutoffs.CAPITALISED_73_PERCENT if careless else cutoffs.CAPITALISED_86_PERCENT
    if not polish and capital_odds(word) > odds_of_a_name and (facts.unknown or facts.given):
        return not facts.thing
    if not facts.only_personal or (polish and facts.village):
        return False
    if polish:
        return _is_polish_name_in_lower_case(word, facts)
    return (facts.given and (len(word) > 3 or facts.usually_given)) or english_frequency(
        word.title()
    ) > cutoffs.TOP_123_000


def _is_polish_name_in_lower_case(word: str, facts: Word) -> bool:
    others = [look_up(spelling, True) for spelling in accented_spellings(word)]
    named = any(other.usually_given or (other.surname and SURNAME_ENDING.search(word)) for other in others)
    if not named and any(other.ordinary or other.thing for other in others):
        return False  # "piatek" is a surname, but far more often a Friday
    listed = bare(word) in lists().surnames
    return facts.usually_given or (
        len(word) > 4 and (facts.given or listed or word.endswith(_POLISH_SURNAME))
    )


@lru_cache(CACHED_WORDS)
def stems(word: str, polish: bool) -> frozenset[str]:
    """What the forms of one name share: "Kowalskiemu" and "KOWALSKA", or "Marek" and "Marka"."""
    key = bare(word)
    if not polish:
        return frozenset([key])
    readings = polish_readings(with_accents(word))
    return frozenset([key, without_ending(word), *map(bare, readings.given_names | readings.surnames)])
