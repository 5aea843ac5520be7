"""What Morfeusz and the tables from hatch_build.py know about a word. Each is loaded on first use."""

import gzip
import json
import logging
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files
from itertools import islice, product
from threading import Lock
from typing import Any, NamedTuple

from flows.pseudonymize.detect.folding import bare

RARE = -17.5  # the log probability of an English word that isn't in the table


class Lists(NamedTuple):
    """Words in their `bare` spelling."""

    given_names: frozenset[str]
    surnames: frozenset[str]
    places: frozenset[str]  # countries, regions and Polish towns


@cache
def lists() -> Lists:
    return Lists(*(frozenset(map(bare, _words(name))) for name in Lists._fields))


@cache
def firms_and_towns() -> frozenset[str]:
    """Listed companies, capitals and other towns. Many are named after people, so this is weak evidence."""
    return frozenset(bare("\n".join(_words("firms_and_towns"))).split("\n"))


def _words(name: str) -> list[str]:
    words: list[str] = json.loads(_unpacked(name))
    return words


def _unpacked(name: str) -> bytes:
    return gzip.decompress((files("signoff_words") / f"{name}.json.gz").read_bytes())


def capitalised(word: str) -> str:
    """As a name is written: "Smith", "McCain"."""
    return f"Mc{word[2:].title()}" if word.startswith("mc") else word.title()


def english_frequency(word: str) -> float:
    """The log probability of the word in English, spelled in exactly this case."""
    return _english_table("frequencies").get(word, RARE)


def english_cluster(word: str) -> int:
    """The capitalised word's Brown cluster, or 0. A cluster's words have the same surroundings."""
    return int(_english_table("clusters").get(word, 0))


def name_odds(word: str) -> float:
    """Above 0 if a word in lower case is spelled more like a person's name than like a town or a thing."""
    edged, odds = f"^{word[:40]}$", _english_table("letter_odds")
    runs = [edged[at : at + size] for size in (3, 4) for at in range(len(edged) - size + 1)]
    return sum(odds.get(run, 0) for run in runs) / len(runs)


@cache
def _english_table(name: str) -> dict[str, float]:
    table: dict[str, float] = json.loads(_unpacked(name))
    return table


@cache
def english_dictionary() -> frozenset[str]:
    """Ordinary words that inflect, in all their forms. It knows many that are too rare for the tables."""
    return frozenset(_words("dictionary"))


class PolishReadings(NamedTuple):
    """The base forms, in lower case, of everything that a word can be in Polish."""

    given_names: set[str]
    surnames: set[str]
    places: set[str]
    other_names: set[str]  # firms, brands, nationalities
    ordinary: set[str]


_ANALYSER_LOCK = Lock()  # Morfeusz keeps state between calls
_OUT_OF_USE = ("daw.", "przest.", "arch.", "rzad.", "gwar.", "niepopr.")


# Where Polish spelling allows a letter an accent.
_MAY_LACK_AN_ACCENT = re.compile(
    r"\B[ae](?=[bcdgklpstwz]|$)|c(?=[mw]|$)|l(?!i)|\Bn(?=[cks]|$)|o(?=[^aeiouy])|s(?=[cklmnprw]|$)|(?<![crs])z"
)
_NEEDS_NO_ACCENTS = re.compile(r"[^a-pr-uwyz]|[^c]h|ee|oo|ll|tt|ss|ou|ea")  # or is foreign
_ACCENTED = {"a": "ą", "c": "ć", "e": "ę", "l": "ł", "n": "ń", "o": "ó", "s": "ś", "z": "żź"}
_MOST_SPELLINGS = 64


@lru_cache(8192)
def with_accents(word: str) -> str:
    """The Polish word that was typed without its accents, as "ilosc", or else the word itself."""
    return word if any(polish_readings(word)) else next(accented_spellings(word), word)


def accented_spellings(word: str) -> Iterator[str]:
    """The other Polish words that are typed like this one on a keyboard without accents."""
    if 3 < len(word) < 18 and not _NEEDS_NO_ACCENTS.search(word):
        letters = list(word)
        for letter in _MAY_LACK_AN_ACCENT.finditer(word):
            letters[letter.start()] += _ACCENTED[letter[0]]
        spellings = map("".join, islice(product(*letters), 1, _MOST_SPELLINGS))
        yield from (spelling for spelling in spellings if any(polish_readings(spelling)))


@lru_cache(8192)
def polish_readings(word: str) -> PolishReadings:
    readings = PolishReadings(set(), set(), set(), set(), set())
    with _ANALYSER_LOCK:
        analyser = _analyser()
        analyses = analyser.analyse(word.title()) if analyser and len(word) < 40 else []
    for index in range(len(analyses)):  # its own iterator ends with a slow C++ exception
        analysis = analyses[index]
        tag, classes, out_of_use = _decoded(analysis.tagId, analysis.nameId, analysis.labelsId)
        if tag.startswith(("ign", "brev", "aglt", "romandig")):
            continue
        lemma = analysis.lemma
        base = lemma.partition(":")[0].lower()
        if lemma[0].islower():
            if not out_of_use:
                readings.ordinary.add(base)
        elif len(analysis.orth) == len(word):
            if "imię" in classes and not tag.startswith("subst:pl"):
                readings.given_names.add(base)
            if "nazwisko" in classes:
                readings.surnames.add(base)
            if "nazwa_geograficzna" in classes:
                readings.places.add(base)
            if classes - {"imię", "nazwisko", "nazwa_geograficzna"}:
                readings.other_names.add(base)
    return readings


@lru_cache(8192)
def is_impersonal_noun(word: str) -> bool:
    """Whether a Polish word can only be a noun, and names no man."""
    with _ANALYSER_LOCK:
        analyser = _analyser()
        analyses = analyser.analyse(word) if analyser and 2 < len(word) < 40 else []
    found = [analyses[index] for index in range(len(analyses))]
    tags = [_decoded(one.tagId, one.nameId, one.labelsId)[0] for one in found if one.lemma[0].islower()]
    return bool(tags) and all(tag.startswith("subst") and "m1" not in tag for tag in tags)


@cache
def _decoded(tag: int, classes: int, remarks: int) -> tuple[str, set[str], bool]:
    names = _analyser().getIdResolver()
    out_of_use = min(names.getLabels(remarks), default="").startswith(_OUT_OF_USE)
    return names.getTag(tag), set(names.getName(classes).split("|")) - {""}, out_of_use


@cache
def _analyser() -> Any:
    try:
        import morfeusz2
    except ModuleNotFoundError:  # it is left out where it has no wheel
        logging.getLogger(__name__).warning("morfeusz2 is not installed, so Polish names are found less well")
        return None
    # Its wrapper decodes every tag of every word anew, which takes longer than the analysis.
    return morfeusz2.Morfeusz(generate=False)._morfeusz_obj
