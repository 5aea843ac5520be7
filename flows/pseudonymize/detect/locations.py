"""Coordinates, and the town where somebody was born or lives. Other places stay."""

import re
from collections.abc import Iterator

from flows.pseudonymize.detect.folding import LETTER, UPPER, any_of
from flows.pseudonymize.detect.labels import REACH
from flows.pseudonymize.spans import Span

_NO_PLACE = r"PESEL|NIP|(?:Jan|Febr)uary|March|April|May|Ju(?:ne|ly)|August|\w{4,6}ber"
_WORD = rf"(?!(?:{_NO_PLACE})\b)[{UPPER}][{LETTER}'-]{{1,30}}+"
PLACE = rf"(?:St\.[ ])?{_WORD}(?:[ ](?:(?:nad|upon|on|am|an[ ]der|de|del|sur)[ ])?{_WORD}){{0,2}}"

_SECONDS = r"""\d\d?(?:[.,]\d{1,4})?(?:["″”]|'')[ ]?"""
_DEGREES = rf"\d{{1,3}}(?:[.,]\d{{1,8}})?°[ ]?(?:\d\d?(?:[.,]\d{{1,5}})?['′][ ]?(?:{_SECONDS})?)?"
_IN_DEGREES = re.compile(rf"(?<!\d){_DEGREES}[NS][,; ]{{1,3}}{_DEGREES}[EW]")
_DECIMAL = re.compile(
    r"(?<![\d.])(?<!\d,)(?<!\d, )-?[1-8]?\d\.(\d{3,15})[ ]?[NS]?(?:[,;][ ]?|[ ])"
    r"-?(?:1[0-7]|[1-9])?\d\.(\d{3,15})"
    r"(?:[ ]?[EW]\b)?(?![\d.]\d|\d|,[ ]?-?\d+\.\d{3})"
)
_FRACTION = re.compile(r"\.\d{3}")
_MAP_WORD = re.compile(r"gps|geo|coord|locat|posit|maps?\b|lat\b|współrz|lokaliz|pozycj", re.IGNORECASE)
_SURE_DECIMALS = 5  # exchange rates have four

_LIVES = any_of(r"""born\s(?:in|at) (?:lives?|living|resid(?:es|ing|ent)|domiciled)\s(?:in|at|of) native\sof
    hometown\sis
    (?:ur\.|urodzon[aąye]\w{0,2}|urodził\w{0,2}\ssię|zam\.|zamieszka\w{1,5}|zamieszkuj\w{1,4})\swe?
    (?:mieszka\w{0,3}|zameldowan\w{1,3})\swe? zam\. pochodz[ięą]\sze? (?:geb\.|geboren|wohnhaft)\sin
    n[ée]e?\sà
    nat[oa]\sa nacid[oa]\sen""")
_HOME = re.compile(rf"(?<![{LETTER}])(?i:{_LIVES})[ ]({PLACE})")
_SIGN_OF_A_HOME = re.compile(  # most text has none, and skips the slower pattern
    r"orn |iv(?:es?|ing) [ia]|esid|omicil|ative of|etown|ur\. |rodz|zam[.ie]|Zam|ieszka|ochodz|geb|wohnh| à "
    r"|at[oa] a |acid"
)
_AFTER_A_BIRTHDATE = re.compile(rf"(?:[ ]?r\.|[ ]roku)?,?([ ](?:we?|in|at|à|a|en))?[ ]({PLACE})")
_PLACE_WORD = re.compile("miejsce|place|ort", re.IGNORECASE)


def find_coordinates(text: str) -> Iterator[Span]:
    if "°" in text:
        yield from (Span(*match.span(), "LOCATION") for match in _IN_DEGREES.finditer(text))
    for pair in _DECIMAL.finditer(text) if _FRACTION.search(text) else ():
        sure = min(len(pair[1]), len(pair[2])) >= _SURE_DECIMALS or pair[0][-1] in "EW"
        if sure or _MAP_WORD.search(text, max(0, pair.start() - REACH), pair.start()):
            yield Span(*pair.span(), "LOCATION")


def find_homes(text: str) -> Iterator[Span]:
    for match in _HOME.finditer(text) if _SIGN_OF_A_HOME.search(text) else ():
        yield Span(*match.span(1), "LOCATION")


def birthplace_after(text: str, birthdate: Span, column: str) -> Iterator[Span]:
    """As in "born on 3 May 1971 in Kassel". Without "in", the label must speak of a place."""
    place = _AFTER_A_BIRTHDATE.match(text, birthdate.end)
    label = text[max(0, birthdate.start - REACH) : birthdate.start]
    if place and (place[1] or column == "BIRTHDATE" or _PLACE_WORD.search(label)):
        yield Span(*place.span(2), "LOCATION")
