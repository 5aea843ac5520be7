"""National and tax numbers of other countries, and any code after a label that names a document."""

import re
from collections.abc import Iterator
from importlib import import_module

from flows.pseudonymize.detect.folding import LETTER
from flows.pseudonymize.detect.labels import HARMLESS, VAGUE, label_before, meaning_beside
from flows.pseudonymize.spans import Span

# Forms that little else has, with the module of python-stdnum that checks each, if they have a checksum.
_FORMS = {
    "it.codicefiscale": r"[A-Z]{6} ?\d\d[A-Z]\d\d ?[A-Z]\d{3}[A-Z]",
    "es.dni": r"\d\d\.?\d{3}\.?\d{3}-?[A-Z]",
    "es.nie": r"[XYZ]-?\d{7}-?[A-Z]",
    "fr.nir": r"[12] ?\d\d ?[01]\d ?\d[\dAB] ?\d{3} ?\d{3} ?\d\d",
    "ch.ssn": r"756\.?\d{4}\.?\d{4}\.?\d\d",
    "be.nn": r"\d\d\.\d\d\.\d\d-\d{3}\.\d\d",
    "de.idnr": r"[1-9]\d \d{3} \d{3} \d{3}(?<!000)",
    "fi.hetu": r"\d{6}[-+A]\d{3}[\dA-Y]",
    "se.personnummer": r"(?:19|20)?\d{6}[-+]\d{4}",
    "cz.rc": r"\d{6}/\d{4}",
    "ie.pps": r"\d{7}[A-W][ABHW]?",
    "in_.aadhaar": r"[2-9]\d{3} \d{4} \d{4}",
    "in_.pan": r"[A-Z]{3}P[A-Z]\d{4}[A-Z]",
    "br.cpf": r"\d{3}\.\d{3}\.\d{3}-\d\d",
    "mx.curp": r"[A-Z]{4}\d{6}[HM][A-Z]{5}[\dA-Z]\d",
    "eu.vat": r"(?!PL)[A-Z]{2} ?[A-Z]?\d{7,12}(?:[A-Z]\d{0,2})?",
    "gb.vat": r"GB ?\d{3} ?\d{4} ?\d\d",
}
_UNCHECKED_FORMS = (
    r"[A-Z]{2}\d[A-Z]/\d{8}/\d",  # a Polish land register
    r"(?=\w{3}\d{0,5}[A-Z])(?=\w{0,11}[G-Z])[A-HJ-NPR-Z\d]{12}\d{5}",  # a VIN
    r"[A-Z9]{5}\d[0156]\d[0-3]\d\d[A-Z9]{2}\d[A-Z]{2}",  # a British driving licence
    r"[\dA-Fa-f]{2}(?:(?::[\dA-Fa-f]{2}){5}|(?=[\d-]{0,14}[A-Fa-f])(?:-[\dA-Fa-f]{2}){5})",  # a MAC address
)
# Plain digits, which count if a word such as "ID" stands before them and one of these checksums fits.
_BY_A_VAGUE_LABEL = """de.idnr nl.bsn gb.nhs ro.cnp bg.egn hr.oib ee.ik no.fodselsnummer tr.tckimlik ua.rntrc
    in_.aadhaar be.nn se.personnummer at.vnr gr.amka si.emso"""

_EDGE_BEFORE, _EDGE_AFTER = (
    rf"(?<![{LETTER}\d])(?<!\w[-/.])(?<!\d[ :])",
    rf"(?![{LETTER}\d]|[-/.,:]\d| \d{{3}})",
)
_ANY_FORM = re.compile(
    rf"(?=[A-Za-f\d]){_EDGE_BEFORE}(?:{'|'.join([*_FORMS.values(), *_UNCHECKED_FORMS])}){_EDGE_AFTER}"
)
_UNCHECKED = re.compile("|".join(_UNCHECKED_FORMS))
# Groups of capitals and digits. After a space, a group without digits is short: "AB 12 34 56 C".
_CODE = re.compile(
    rf"""(?<![{LETTER}\d])(?<!\w[-/])(?:[A-Z]{{1,3}}(?:-[A-Z]{{1,2}})?[ ](?=[A-Z]{{0,2}}\d))?
    (?=[A-Za-z/-]{{0,12}}\d)[A-Za-z\d]{{1,30}}+(?:[-/.][A-Za-z\d]{{1,20}}+){{0,6}}
    (?:[ ](?:(?=[A-Z]{{0,4}}\d)[A-Z\d]{{1,12}}+|[A-Z](?![ ][{LETTER}]))(?![{LETTER}]|[-/.,:]\d)){{0,7}}""",
    re.VERBOSE,
)
_DATE_OR_AMOUNT = re.compile(r"\d\d?[-./]\d\d?[-./]\d{4}\b|\d{4}-\d\d-\d\d\b|[\d ]+\.\d\d\Z|\d{4}[-/]\d{4}\Z")
_SHORTEST_CODE = 5
_SORT_CODE_DIGITS = 6


def find_national(text: str, column: str) -> Iterator[Span]:
    for match in _ANY_FORM.finditer(text):
        label = meaning_beside(text, *match.span()) or column
        if label not in (HARMLESS, "PHONE") and _has_a_known_form(match[0]):
            yield Span(*match.span(), "ID")


def _has_a_known_form(value: str) -> bool:
    fitting = (module for module, form in _FORMS.items() if re.fullmatch(form, value))
    return bool(_UNCHECKED.fullmatch(value)) or any(_is_valid(module, value) for module in fitting)


def _is_valid(module: str, value: str) -> bool:
    return bool(import_module(f"stdnum.{module}").is_valid(value))


def find_labelled_codes(text: str, column: str) -> Iterator[Span]:
    """A document's number, a plate or a bank's sort code, whatever its form."""
    cell = text.strip()
    for code in _CODE.finditer(text):
        if len(code[0]) < _SHORTEST_CODE:
            continue
        start, label = code.start(), label_before(text, code.start())
        if not label and (first := re.match("[A-Z]+ ", code[0])):  # the label itself, as in "DNI 5436"
            label = label_before(text, start := start + first.end())
        if not label and code[0] == cell:
            start, label = code.start(), column
        if kind := _kind_of(text[start : code.end()], label):
            yield Span(start, code.end(), kind)


def _kind_of(value: str, label: str) -> str:
    if label == VAGUE:
        return "ID" if any(_is_valid(module, value) for module in _BY_A_VAGUE_LABEL.split()) else ""
    if label not in ("ID", "PLATE", "IBAN") or _DATE_OR_AMOUNT.match(value):
        return ""
    if label == "IBAN" and ("/" in value or sum(map(str.isdigit, value)) < _SORT_CODE_DIGITS):
        return ""  # "rachunek" is a bill too
    return label if sum(map(str.isalnum, value)) >= _SHORTEST_CODE else ""
