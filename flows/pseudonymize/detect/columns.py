"""Judges a column, or a field that repeats, as a whole: what most of its cells are, the rest are too."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from flows.pseudonymize.detect import cues
from flows.pseudonymize.detect.folding import LETTER, UPPER, bare
from flows.pseudonymize.detect.labels import MAYBE_PERSON, TOWN, header_meaning
from flows.pseudonymize.detect.lexicon import lists
from flows.pseudonymize.detect.words import WORD, look_up
from flows.pseudonymize.spans import Span

_NAME = re.compile(rf"[{UPPER}][{LETTER}'.-]{{1,30}}(?:,? [{LETTER}'.-]{{1,30}}){{0,3}}(?<=[{LETTER}.])")
_LOGIN = re.compile(r"[\w.-]{3,32}")
_CODE = re.compile(r"(?=.*\d)[\w ()+./-]{5,40}")
_PLACE = re.compile(rf"[{LETTER}][{LETTER} .,'()/\d-]{{1,60}}")
_POSTCODE = re.compile(r"\d\d-\d{3}|\d{4} ?[A-Z]{2}")  # Polish and Dutch, which no other number resembles
_SHAPES = {"PERSON": _NAME, "USERNAME": _LOGIN, "ADDRESS": _PLACE}
_SHAPES |= dict.fromkeys(["PESEL", "NIP", "ID", "IBAN", "CARD", "SSN", "PHONE", "PLATE"], _CODE)
_FEWEST = 2  # cells that must agree
_JUDGED_CELLS = 200  # by the dictionaries


def completed(texts: Sequence[str], labels: Sequence[str], found: Sequence[list[Span]]) -> dict[int, Span]:
    """The cells, by index, that are to be hidden whole because of the others with their label."""
    columns: dict[str, list[int]] = {}
    for index, label in enumerate(labels):
        if label:
            columns.setdefault(label, []).append(index)
    of_people = any(
        span.kind in ("PERSON", "ADDRESS", "BIRTHDATE", "PESEL")
        for label, cells in columns.items()
        if header_meaning(label) != TOWN
        for index in cells
        for span in found[index]
    )
    kinds: dict[int, str] = {}
    for label, cells in columns.items():
        meaning = header_meaning(label)
        if meaning == MAYBE_PERSON and label.lower() not in ("name", "names"):
            kinds |= {index: "USERNAME" for index in cells if not found[index] and _is_a_login(texts[index])}
        if meaning == TOWN:
            kinds |= {
                index: "LOCATION" for index in cells if of_people and _PLACE.fullmatch(texts[index].strip())
            }
        elif not meaning and of_people and all(_POSTCODE.fullmatch(texts[index]) for index in cells):
            kinds |= dict.fromkeys(cells, "ADDRESS")
        elif meaning in ("", MAYBE_PERSON) and len(cells) > _FEWEST:
            kind = _prevailing([(texts[index].strip(), found[index]) for index in cells])
            kinds |= {
                index: kind
                for index in cells
                if kind in _SHAPES
                and _SHAPES[kind].fullmatch(texts[index].strip())
                and all(span.kind == kind for span in found[index])
                and (kind != "PERSON" or _may_be_a_name(texts[index]))
            }
    return {index: _whole(texts[index], kind) for index, kind in kinds.items()}


def _prevailing(cells: list[tuple[str, list[Span]]]) -> str:
    kinds = Counter(
        spans[0].kind
        for text, spans in cells
        if len(spans) == 1 and spans[0].end - spans[0].start == len(text)
    )
    for kind, count in kinds.most_common(1):
        if count >= _FEWEST and 2 * count >= len(cells):
            return kind
    # Each of Król, Wilk and Sowa is an ordinary word, but three in a row are hardly a king and his animals.
    judged = [text for text, _ in cells[:_JUDGED_CELLS]]
    listed = sum(bool(_NAME.fullmatch(text)) and all(_listed(text)) for text in judged)
    return "PERSON" if listed > _FEWEST and listed >= 0.7 * len(judged) else ""


def _listed(text: str) -> Iterator[bool]:
    for word in WORD.findall(text.lower()):
        known = bare(word) in lists().surnames or bare(word) in lists().given_names
        yield known and bare(word) not in lists().places and _is_personal(word)


def _is_personal(word: str) -> bool:
    return look_up(word, True).personal or look_up(word, False).personal


def _may_be_a_name(text: str) -> bool:
    """Not a row such as "Total" or "Acme GmbH"."""
    words = WORD.findall(text)
    return not header_meaning(text) and words[-1][0].isupper() and words[-1].lower() not in cues.LEGAL_FORMS


def _is_a_login(text: str) -> bool:
    """Under a header such as "author", one word in lower case that no dictionary knows."""
    if not re.fullmatch(r"[a-z]{4,30}\d{0,4}", text):
        return False
    return all(look_up(text.rstrip("0123456789"), polish).unknown for polish in (True, False))


def _whole(text: str, kind: str) -> Span:
    return Span(len(text) - len(text.lstrip()), len(text.rstrip()), kind)
