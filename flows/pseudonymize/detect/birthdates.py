"""Dates that are said to be someone's birth. Other dates stay."""

import re
from collections.abc import Iterator

from flows.pseudonymize.detect.folding import any_of, bare
from flows.pseudonymize.detect.labels import BIRTH, REACH
from flows.pseudonymize.spans import Span

_MONTH = any_of(
    "jan feb mar apr may jun jul aug sep oct nov dec sty lut kwi maj cze lip sie wrz pa[zź] lis gru "
    "mär mai okt dez fév avr jui aoû déc gen mag giu lug ago set ott dic ene abr"
)
_DAY = r"\d\d?(?:st|nd|rd|th|-?go)?"
_DATE = re.compile(
    rf"""(?<!\d)(?:
        \d{{4}}[-./]\d\d?[-./]\d\d? | \d\d?[-./ ]{{1,2}}(?:\d\d?|[IVX]{{1,4}})[-./ ]{{1,2}}(?:\d{{4}}|\d\d)
        | {_DAY}(?:[ ](?:of|de))?[ .-]{{0,4}}{_MONTH}[^\W\d]{{0,9}}(?:(?:[ ]de)?[ .,-]{{1,4}}\d{{4}}|-\d\d)?
        | \b{_MONTH}[a-z]{{0,6}}\.?[ ]+{_DAY}(?:,?[ ]+\d{{4}})?
        | \d{{4}}[ ]?年[ ]?\d\d?[ ]?月(?:[ ]?\d\d?[ ]?[日号])? | (?:19|20)\d\d[01]\d[0-3]\d
    )(?!\d)""",
    re.VERBOSE | re.IGNORECASE,
)
# A name or a place may stand between, as in "born in Leeds on", but no number and no new sentence.
_BIRTH_BEFORE = re.compile(rf"(?<![a-z]){any_of(BIRTH)}(?![a-z])\.?(?:[^\d.;。]|(?<=\bdn)\.)*\Z")
_SIGN_OF_BIRTH = re.compile(
    r"(?=[bdugn生])(?:born|birth|bday|dob(?![a-z])|d\.o\.b|ur(?:odz|(?![a-z]))"
    r"|geb|née? le|na[ist]?[sco][ aic]|nata |生)",
    re.IGNORECASE,
)
_OTHER_EVENT = re.compile(r"\b(?:died|death|zm|zmarl[a-z]?|party|joined|hired|issued)\b")
# In a chat the answer comes a line later, after a time and a name.
_ASKED = re.compile(
    r"(?:date of birth|dob|dat[aęe] urodzenia)[^?\n]{0,40}\?\s{1,4}(?:[^\n]{0,50}: )?\Z", re.I
)
_BIRTH_AFTER = re.compile(r" ?出?生(?!效|产)")


def find_birthdates(text: str, column: str) -> Iterator[Span]:
    if column == "BIRTHDATE" and re.fullmatch(r"[\d:.TZ+/ -]{4,35}", text):
        yield Span(0, len(text), "BIRTHDATE")  # with a time of day, or a spreadsheet's count of days
        return
    if column != "BIRTHDATE" and not _SIGN_OF_BIRTH.search(text):
        return  # most text, which the slow pattern can skip
    for date in _DATE.finditer(text):
        label = _BIRTH_BEFORE.search(bare(text[max(0, date.start() - REACH) : date.start()]))
        labelled = label and not _OTHER_EVENT.search(label[0])
        asked = _ASKED.search(text, max(0, date.start() - 3 * REACH), date.start())
        if labelled or asked or column == "BIRTHDATE" or _BIRTH_AFTER.match(text, date.end()):
            yield Span(*date.span(), "BIRTHDATE")
