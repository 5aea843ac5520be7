"""Small files that once took hours or gigabytes. Where one still would, the test runs into its time-out."""

import zipfile
from datetime import date
from io import BytesIO

import docx
import pytest
from openpyxl import Workbook
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from flows.payment.bank.statements import read_statement
from flows.payment.reading.batch import Rules as BatchRules
from flows.payment.reading.batch import read_batch
from flows.pseudonymize import replies
from flows.pseudonymize.document import pseudonymize
from flows.pseudonymize.inventory import Inventory
from flows.pseudonymize.spans import Rules
from flows.text import Refusal
from tests.office import ACME, PESEL

MARKS = "\u0301\u0316" * 500_000
TEXT = f"BT /F 12 Tf 50 700 Td (PESEL {PESEL}) Tj ET\n".encode()
LINE = b"10 10 m 20 20 l S\n"


def edited(file, part, before, addition, compression=zipfile.ZIP_DEFLATED):
    file.save(saved := BytesIO())
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(result := BytesIO(), "w", compression) as target:
        for name in source.namelist():
            data = source.read(name)
            if name.endswith(f"/{part}.xml"):
                assert before.encode() in data
                data = data.replace(before.encode(), (addition + before).encode(), 1)
            target.writestr(name, data)
    return result.getvalue()


def xlsx(addition, before="</sheetData>", part="sheet1", **options):
    book = Workbook()
    book.active.append(["Payee", "Account", "Amount"])
    book.active.append(["Acme", ACME, 5])
    return edited(book, part, before, addition, **options)


def pdf(content, pages=1, form=b""):
    def named(kind, **entries):
        made = kind()
        made.update({NameObject(f"/{key}"): value for key, value in entries.items()})
        return made

    def stream(data, **entries):
        (made := named(StreamObject, **entries)).set_data(data)
        return writer._add_object(made.flate_encode())

    writer = PdfWriter()
    font = named(DictionaryObject, Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    fonts = named(DictionaryObject, F=font)
    drawn = stream(form, Subtype=NameObject("/Form"), Resources=named(DictionaryObject, Font=fonts))
    resources = named(DictionaryObject, Font=fonts, XObject=named(DictionaryObject, X=drawn))
    page = named(DictionaryObject, Contents=stream(content), Resources=resources)
    for _ in range(pages):
        writer.add_blank_page(600, 800).update(page)
    writer.write(output := BytesIO())
    return output.getvalue()


def batch(data, name="a.xlsx"):
    return [
        row.payment["payee"] for row in read_batch(data, name, BatchRules("EUR", date.min, {}, dict)).rows
    ]


def hidden(data, name, **rules):
    return pseudonymize(data, name, Rules(**rules)).counts


MERGES = '<row r="20000"/></sheetData><mergeCells>' + '<mergeCell ref="E1:E20000"/>' * 300 + "</mergeCells>"
LONG_FORMAT = f'<numFmts><numFmt numFmtId="0" formatCode="{"[" * 2_000_000}"/></numFmts>'
WORKBOOKS = {
    "a huge row number": (lambda: xlsx('<row r="4000000000"/>'), "damaged"),
    "an endless row number": (lambda: xlsx(f'<row r="{"9" * 5000}"/>'), "damaged"),
    "a row out of order": (lambda: xlsx('<row r="1"><c><v>7</v></c></row>'), "damaged"),
    "overlapping merges": (lambda: xlsx(MERGES + "<sheetData>"), "too many cells"),
    "an endless format": (lambda: xlsx(LONG_FORMAT, "<fonts", "styles"), "too much formatting"),
    "countless sheets": (lambda: xlsx('<x sheetId="1"/>' * 2000, "</workbook>", "workbook"), "too large"),
}


@pytest.mark.parametrize("case", WORKBOOKS)
def test_an_impossible_workbook_is_refused_as_a_batch_and_cleaned_as_a_document(case):
    make, cause = WORKBOOKS[case]
    with pytest.raises(Refusal, match=cause):
        batch(data := make())
    assert hidden(data, "a.xlsx")["IBAN"] == 1


def test_a_batch_costs_nothing_for_the_gaps_between_its_cells():
    assert batch(xlsx('<row><c r="XFD3"/></row>' * 1000 + '<row r="1048576"/>')) == ["Acme"]


def test_a_document_of_empty_runs_is_refused_before_it_is_parsed():
    data = edited(docx.Document(), "document", "<w:sectPr", f"<w:p>{'<w:r/>' * 6_100_000}</w:p>")
    with pytest.raises(Refusal, match="too much formatting"):
        hidden(data, "a.docx")


def test_an_archive_is_refused_if_its_unpacking_has_no_bound():
    with pytest.raises(Refusal, match="damaged"):
        batch(xlsx("", compression=zipfile.ZIP_BZIP2))


@pytest.mark.parametrize(
    "make",
    [
        lambda: pdf(TEXT + LINE * 1_000_000),
        lambda: pdf(TEXT + LINE * 50_000, pages=300),
        lambda: pdf(b"/X Do\n" * 4000, form=TEXT + LINE * 20_000),
    ],
    ids=["on one page", "on every page", "in a form"],
)
def test_a_pdf_of_line_drawings_is_refused(make):
    with pytest.raises(Refusal, match="too many drawings"):
        hidden(make(), "a.pdf")


def test_a_pdf_with_ruled_tables_and_a_letterhead_is_read():
    assert hidden(pdf(b"/X Do\n" + LINE * 300, pages=5, form=TEXT), "a.pdf") == {"PESEL": 1}


def test_a_pattern_that_backtracks_without_end_in_re_is_answered():
    sentence = b"Please send the signed contract back to our office before noon."
    assert hidden(sentence, "a.txt", patterns={"LABEL": r"(\w+\s?)+:"}) == {}


def test_a_flood_of_accents_hides_no_name_and_stops_no_statement():
    assert hidden(f"Jan Kowalska{MARKS}, PESEL {PESEL}".encode(), "a.txt").keys() == {"PERSON", "PESEL"}
    lines = f":20:1\n:60F:C270101EUR9,\n:61:270104D5,NTRF\n:86:pay-1 a{MARKS}\n:62F:C270101EUR4,"
    assert read_statement(lines.encode())[0].references == ("pay-1",)


@pytest.mark.parametrize(
    ("payee", "cause"),
    [("a" + MARKS[:2000], "Cell A2 has a letter with countless"), ("a" * 200_000, "very long cell")],
    ids=["accents", "long"],
)
def test_a_batch_with_a_monstrous_cell_is_refused(payee, cause):
    with pytest.raises(Refusal, match=cause):
        batch(f"Payee,Account,Amount\n{payee},{ACME},5".encode(), "a.csv")


def test_a_reply_of_many_parts_does_not_search_a_long_text_for_each():
    assert replies.read("1," * 2000, Inventory({}, {}, {}, "abc " * 2_000_000)) is None
