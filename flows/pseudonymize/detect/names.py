"""Finds the names in a stretch of text by rules."""

import re
from collections.abc import Iterator

from phonenumbers import SUPPORTED_REGIONS

from flows.pseudonymize.detect import cues, cutoffs
from flows.pseudonymize.detect.folding import LETTER, bare
from flows.pseudonymize.detect.groups import can_open, candidates, last_part
from flows.pseudonymize.detect.labels import MAYBE_PERSON, NOBODY, TOWN, header_meaning
from flows.pseudonymize.detect.lexicon import english_frequency, firms_and_towns, lists
from flows.pseudonymize.detect.row import Row
from flows.pseudonymize.detect.stretches import Stretch
from flows.pseudonymize.detect.things import names_a_thing
from flows.pseudonymize.detect.verdicts import is_name
from flows.pseudonymize.detect.words import look_up
from flows.pseudonymize.spans import Span

_CHINESE = re.compile("[一-鿿]")
_CHINESE_SURNAME = "[王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘蒋蔡]"
_CHINESE_GIVEN = "(?:(?![的是在和或与已于说先女小姐电手身])[一-鿿]|小(?!姐))"
_CHINESE_NAME = re.compile(
    rf"""(?:姓名|联系人|收件人)[ ]?:[ ]?([一-鿿]{{2,3}})
    | (?:我叫|我是|客户|员工|联系人?)({_CHINESE_SURNAME}{_CHINESE_GIVEN}{{1,2}})
    | ({_CHINESE_SURNAME}{_CHINESE_GIVEN}{{0,2}})(?=先生|女士|小姐|经理|老师)""",
    re.VERBOSE,
)
_BEYOND_EUROPE = re.compile("[\u0530-\u1dff\u3040-\ud7ff]")
_OTHER_SCRIPT = rf"[^\W\d_{LETTER}]"  # such as Japanese, Korean or Arabic, for which we have no dictionary
_FOREIGN_FIELD = re.compile(
    r"(?:^|\b(\w{1,20}):)[ \t]*"
    rf"({_OTHER_SCRIPT}(?:{_OTHER_SCRIPT}|[ ·・\u064b-\u0652\u0900-\u0e7f]){{1,30}}?)"
    r"(?<!公司|会社)(?=\s*(?:[,;(]|$))"  # a firm ends so
)
_LOGIN = re.compile(r"(?<![A-Za-z])([a-z]{3,20})[._]([a-z]{3,30})(?![A-Za-z(])")
_HANDLE = re.compile(r"@(?<![^\s(]@)([A-Za-z]\w{2,31})\b(?![.(/]\w)", re.ASCII)
# The domain of a Lotus Notes address, a generation, or a Polish ending after an apostrophe.
_AFTER_A_NAME = re.compile(r"@[A-Za-z]{2,20}\b| (?:II|III|IV|VI{1,3}|Jr|Sr)\b|'(?:a|ego|emu|owi|em|m)\b")
_SIGNED_WITH_INITIALS = re.compile(r"[ -]*([A-Z]{2})\s*")


def is_closing(line: str) -> bool:
    """As "Best regards,", under which a signature is due."""
    return len(line) < 30 and line.strip(" \t\r,.!").rpartition(" ")[2].lower() in cues.CLOSINGS


def find_names(stretch: Stretch, label: str, after_closing: bool, is_last: bool) -> list[Span]:
    """Offsets count from the stretch's start. `label` is its column header."""
    column, row = header_meaning(label), Row(stretch)
    signature = after_closing and len(row.tokens) == 1
    places = list(_names(row, expected=signature or column in ("PERSON", MAYBE_PERSON)))
    if column in (NOBODY, TOWN):  # a firm may still bear its owner's full name
        places = [(start, end) for start, end in places if " " in stretch.text[start:end]]
    for field in _FOREIGN_FIELD.finditer(stretch.text) if _BEYOND_EUROPE.search(stretch.text) else ():
        if header_meaning(field[1] or label) in ("PERSON", MAYBE_PERSON):
            places.append(field.span(2))
    initials = not label and _SIGNED_WITH_INITIALS.fullmatch(stretch.text)
    if initials and (signature or (is_last and _is_no_abbreviation(initials[1]))):
        places.append(initials.span(1))
    return [*(Span(start, end, "PERSON") for start, end in places), *_logins(row)]


def _is_no_abbreviation(letters: str) -> bool:
    known = letters in SUPPORTED_REGIONS or letters.lower() in cues.OFFICE_WORDS
    return not known and english_frequency(letters) < cutoffs.TOP_8_000


def _with_initials(row: Row, first: int) -> int:
    """The first of the initials that stand before a surname without full stops, as in "Mr D R Okafor"."""
    start = first
    while row.before(start) and first - start < 3 and re.fullmatch("[A-Z]", row.tokens[start - 1].text):
        start -= 1
    sure = start < first - 1 or (start < first and row.is_announced(start))
    return start if sure and not row.shouted and not row.word(first).usually_given else first


def _is_one_thing(row: Row, first: int, last: int) -> bool:
    """A thing's name with a hyphen in it, whose second half is then no person's either."""
    return (
        last == first + 1
        and row.gap(last) == "-"
        and not row.is_announced(first)
        and names_a_thing(row, first, last)
    )


def _is_a_place(row: Row, first: int, last: int) -> bool:
    words = bare(row.text[row.tokens[first].start : row.tokens[last].end])
    return words in lists().places or (
        words in firms_and_towns() and row.before(first) in (*cues.PLACE_PREPOSITIONS, "w", "we")
    )


def _names(row: Row, expected: bool) -> Iterator[tuple[int, int]]:
    done = -1
    for first in candidates(row):
        if first > done and can_open(row, first):
            last = last_part(row, first)
            if last > first and (_is_a_place(row, first, last) or _is_one_thing(row, first, last)):
                done = last  # "Sri Lanka"
            elif is_name(row, first, last, expected or row.follows_a_persons_label(first)):
                done, end = last, row.tokens[last].end + row.is_initial(last)
                tail = _AFTER_A_NAME.match(row.text, end)
                yield row.tokens[_with_initials(row, first)].start, tail.end() if tail else end
    if _CHINESE.search(row.text):
        yield from (match.span(match.lastindex or 0) for match in _CHINESE_NAME.finditer(row.text))


def _logins(row: Row) -> Iterator[Span]:
    for match in _LOGIN.finditer(row.text) if row.has_joined_words else ():
        given, surname = look_up(match[1], row.polish), look_up(match[2], row.polish)
        if given.given and surname.surname and not (given.ordinary or surname.ordinary):
            yield Span(*match.span(), "USERNAME")
    for match in _HANDLE.finditer(row.text) if "@" in row.text else ():
        if (word := look_up(match[1].lower(), row.polish)).given or not (word.ordinary or word.thing):
            yield Span(*match.span(1), "USERNAME")
