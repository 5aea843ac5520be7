"""Reads a word as English, from name lists, its frequency in each case, and its Brown cluster."""

import re
from functools import cache

from flows.pseudonymize.detect import cues, cutoffs
from flows.pseudonymize.detect.folding import bare
from flows.pseudonymize.detect.lexicon import (
    RARE,
    capitalised,
    english_cluster,
    english_dictionary,
    english_frequency,
    firms_and_towns,
    lists,
    polish_readings,
)
from flows.pseudonymize.detect.word import Word

# Each of these words stands for its whole Brown cluster.
_LIKE_GIVEN_NAMES = ("John", "Paul")
_LIKE_SURNAMES = ("Smith", "Bush", "Reagan")
_LIKE_PLACES = ("California", "Canada", "Paris", "Chicago", "Virginia", "Ukraine", "Texas", "York")
_LIKE_NATIONS = ("Italian", "German", "Russian", "American", "Chinese", "English", "Iraqi", "Americans")
_LIKE_FIRMS = ("Microsoft", "Apple", "Walmart")

_ORDINARY_ENDING = re.compile(
    r"...(?:isms?|ists?|tions?|ments?|ness|ity|ogy|ware|soft|tech|corp|ville|ized?|[sz]ing|able)$"
)
_PREFIX = re.compile(r"^(?:un|re|on|off|pre|non|sub|multi|auto)(?=.{6})")
SURNAME_ENDING = re.compile(
    r"..(?:[sc]k(?:i|a|iego|iemu|im|iej)|dzk[ia]|(?:wicz|czyk|czuk)(?:a|owi|iem|em)?|enko|shvili|escu|sson"
    r"|[oe]v[aá]?|d[oó]ttir)$"
)


def in_english(word: str) -> Word:
    key, cluster = bare(word), english_cluster(capitalised(word))
    frequency, capitals = english_frequency(capitalised(word)), capital_odds(word)
    ordinary = capitals < cutoffs.CAPITALISED_38_PERCENT or (
        capitals < cutoffs.CAPITALISED_62_PERCENT and frequency > cutoffs.TOP_93_000
    )
    listed_given, listed_surname = key in lists().given_names, key in lists().surnames
    if word in cues.CALENDAR:
        return Word(given=word in ("april", "may", "june", "jan"), ordinary=ordinary, thing=True)
    # The clusters of rare words are noisy, so those need more evidence.
    like_nation = cluster in _clusters(_LIKE_NATIONS) and (
        frequency > cutoffs.TOP_30_000 or word.endswith(("an", "ns", "es"))
    )
    if like_nation and not ordinary:
        return Word(surname=listed_surname, thing=True)

    like_given = cluster in _clusters(_LIKE_GIVEN_NAMES)
    like_surname = cluster in _clusters(_LIKE_SURNAMES) and (
        listed_surname or frequency < cutoffs.TOP_16_000 or capitals > cutoffs.CAPITALISED_77_PERCENT
    )
    like_person = like_given or like_surname
    # Frequent, capitalised only a little more often than not, and not used like a name: "Holy".
    frequent = frequency > cutoffs.TOP_8_000
    ordinary |= frequent and capitals < cutoffs.CAPITALISED_73_PERCENT and cluster != 0 and not like_person
    at_times_capitalised = capitals > cutoffs.CAPITALISED_12_PERCENT
    if ordinary:
        may_be_name = at_times_capitalised and (like_surname or frequency < cutoffs.TOP_16_000)
        given = word == "will" or (listed_given and (like_given or may_be_name))
    else:
        given = listed_given or like_given
    surname = like_surname or (
        listed_surname if given else (listed_given or listed_surname) and at_times_capitalised
    )
    thing = key in lists().places or (cluster in _clusters(_LIKE_PLACES) and frequency > cutoffs.TOP_40_000)
    if not (given or surname or ordinary or thing):
        thing = _is_brand(word, frequency, cluster)
        if not thing and key in firms_and_towns() and not _is_polish_name(word):
            return Word(surname=True, thing=True)  # many are named after somebody
    if not (ordinary or thing or given) and frequency < cutoffs.TOP_53_000:
        return _rare_in_english(word, surname)
    usually_given = given and like_given and capitals > cutoffs.CAPITALISED_29_PERCENT
    usually_surname = like_surname and listed_surname and capitals > cutoffs.CAPITALISED_10_PERCENT
    return Word(given, surname, ordinary, thing, usually_given=usually_given, usually_surname=usually_surname)


def capital_odds(word: str) -> float:
    """How much more often the word is written with a capital than without, as a logarithm."""
    return english_frequency(capitalised(word)) - english_frequency(word)


def is_rare(word: str) -> bool:
    """So rare that its frequencies say little about what it is."""
    frequency = max(english_frequency(word), english_frequency(capitalised(word)))
    return frequency < cutoffs.TOP_30_000 and word not in english_dictionary() and word not in lists().places


def _is_polish_name(word: str) -> bool:
    readings = polish_readings(word)
    return bool(readings.given_names or readings.surnames)


def _is_brand(word: str, frequency: float, cluster: int) -> bool:
    """Brands are often typed in lower case or all in capitals, and people seldom."""
    if frequency < cutoffs.TOP_30_000:
        odds_of_a_person = cutoffs.CAPITALISED_75_PERCENT
    else:
        odds_of_a_person = cutoffs.CAPITALISED_92_PERCENT if cluster else cutoffs.CAPITALISED_86_PERCENT
    return (
        (capital_odds(word) < odds_of_a_person and english_frequency(word) > RARE)
        or (cluster in _clusters(_LIKE_FIRMS) and frequency > cutoffs.TOP_71_000)
        or english_frequency(word.upper()) > frequency
    )


def _rare_in_english(word: str, surname: bool) -> Word:
    readings = polish_readings(word)
    given = bool(readings.given_names)
    surname = surname or bool(readings.surnames or SURNAME_ENDING.search(word))
    if given or surname:
        return Word(given, surname, village=bool(readings.places))
    ordinary = bool(readings.ordinary or word in english_dictionary() or _ORDINARY_ENDING.search(word))
    return Word(ordinary=ordinary, thing=bool(readings.places or readings.other_names) or _is_compound(word))


def _is_compound(word: str) -> bool:
    """Products are named like that: "Salesforce", "Traceback", "Onboarding"."""
    if _PREFIX.sub("", word) in english_dictionary():
        return True
    halves = ((word[:cut], word[cut:]) for cut in range(4, min(len(word), 20) - 2))
    return any(
        english_frequency(head) > cutoffs.TOP_5_500
        and english_frequency(tail) > cutoffs.TOP_5_500
        and tail not in ("man", "son")
        for head, tail in halves
    )


@cache
def _clusters(examples: tuple[str, ...]) -> frozenset[int]:
    return frozenset(map(english_cluster, examples))
