"""Number plates that have no label: by a telling form, or by a usual one soon after a word for a vehicle."""

import re
from collections.abc import Iterator

from flows.pseudonymize.detect.folding import LETTER
from flows.pseudonymize.detect.labels import HARMLESS, meaning_beside
from flows.pseudonymize.spans import Span

_POLISH_DISTRICT = r"(?!FV|FA|PLN|EUR|GBP|CHF|NIP|KRS|NR|EN|PN|RFC|[GR]TX)[BCDEFGKLNOPRSTWZ][A-Z]{1,2}"
_PLATE = re.compile(
    rf"""(?=[A-Z\d])(?<![{LETTER}\d/-]) (?:
        (?P<telling>
            {_POLISH_DISTRICT}[ ](?=\d{{1,4}}[A-Z])[\dA-Z]{{5}}
          | (?!FY)[A-HK-PR-Y][A-HJ-PR-Y][0-25-7]\d[ ](?!USD|EUR|GBP|PLN|VAT)[A-HJ-PR-Z]{{3}}  # British
          | [A-Z]{{2}}-\d{{3}}-[A-Z]{{2}}  # French
        )
      | {_POLISH_DISTRICT}[ ]?(?=[A-Z]{{0,2}}\d)[\dA-Z]{{4,5}}(?<![ ]20\d\d)(?<![ ]19\d\d)
      | [A-ZÄÖÜ]{{1,3}}-[A-Z]{{1,2}}[ -]?\d{{1,4}}[EH]?  # German
      | [A-Z]{{2}}[ ]?\d{{3,4}}[ ]?[A-Z]{{2}} | [A-Z]{{2}}\d\d[A-Z]{{3}}
      | \d{{4}}[ ]?[B-DF-HJ-NPR-TV-Z]{{3}}(?<!PLN|GBP|CHF)
      | (?=[A-Z\d-]{{8}}(?![\w-]))(?=[\d-]{{0,6}}[A-Z])[A-Z\d]{{1,3}}-[A-Z\d]{{2,3}}-[A-Z\d]{{1,3}}  # Dutch
    ) (?![{LETTER}\d]|[-/.,]\d)""",
    re.VERBOSE,
)
_CAPITALS_AND_DIGITS = re.compile(r"[A-Z][ -]?\d|\d[ -]?[A-Z]{3}")
_VEHICLE = re.compile(
    r"\b(?:cars?|van|vehicle|truck|lorry|motorbike|trailer|parked|driv(?:es|ing|er)|aut[oae]m?|samoch\w+|pojazd\w*"
    r"|motocykl\w*|ciężarów\w+|kierow[ca]\w*|zaparkow\w+|rejestrac\w+|tablic\w+|fahrzeug|pkw)\b",
    re.IGNORECASE,
)
_REACH = 70


def find_plates(text: str, column: str) -> Iterator[Span]:
    for plate in _PLATE.finditer(text) if _CAPITALS_AND_DIGITS.search(text) else ():
        likely = plate["telling"] or _VEHICLE.search(text, max(0, plate.start() - _REACH), plate.start())
        if likely and (meaning_beside(text, *plate.span()) or column) != HARMLESS:
            yield Span(*plate.span(), "PLATE")
