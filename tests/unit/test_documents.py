"""Messages, text files, CSV, JSON and PDF."""

import csv
import io
import json
import pickle
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from flows import files
from flows.pseudonymize import tokens
from flows.pseudonymize.document import find, join_parts, pseudonymize, replace, restore
from flows.pseudonymize.formats import base, open_document
from flows.pseudonymize.inventory import Inventory
from flows.pseudonymize.review import card
from flows.pseudonymize.spans import Rules
from flows.text import Reader, Refusal

PESEL = "44051401359"
RULES = Rules(patterns={"PERSON": "Łukasz Żółć|Anna Nowak"})
PIECES = [
    PESEL,
    "jan@firma.pl",
    "Łukasz Żółć",
    "[PESEL_1]",
    " ",
    ",",
    ";",
    '"',
    "\n",
    "\r\n",
    "\\",
    "😀",
    "a",
]
texts = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


def clean(data, name, rules=RULES):
    data = data.encode() if isinstance(data, str) else data
    findings = json.loads(json.dumps(find(data, name, rules)))
    return pickle.loads(pickle.dumps(replace(data, name, findings)))


def labels(text, name="a.csv"):
    return {passage.text: passage.label for passage in open_document(text.encode(), name).passages}


def pdf(*pages, password=None):
    writer = PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    for text in pages:
        page = writer.add_blank_page(600, 800)
        fonts = DictionaryObject({NameObject("/F"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        content = StreamObject()
        content.set_data(f"BT /F 12 Tf 50 700 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner")
    writer.write(output := io.BytesIO())
    return output.getvalue()


def archive(entries):
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in entries.items():
            packed.writestr(name, content)
    return output.getvalue()


def test_a_message_comes_back_with_counts_and_hints():
    result = clean(f"Anna Nowak, PESEL {PESEL}, again {PESEL}", "")
    assert result.text == result.data.decode() == "[PERSON_1], PESEL [PESEL_1], again [PESEL_1]"
    assert result.mapping == {"[PERSON_1]": "Anna Nowak", "[PESEL_1]": PESEL}
    assert result.counts == {"PERSON": 1, "PESEL": 1}
    details = card("doc-1", result, Inventory({}, {}, {}, ""), [])["details"]
    assert "[PERSON_1] A••• N••••\n[PESEL_1] •••••••••59" in Reader().show(details)
    assert (result.name, result.notes) == ("", [])


@pytest.mark.parametrize("encoding", ["utf_8", "utf_8_sig", "utf_16", "utf_16_be", "cp1250"])
def test_a_file_keeps_its_encoding_and_line_ends(encoding):
    mark = "\ufeff" if encoding == "utf_16_be" else ""
    data = f"{mark}Zażółć gęślą jaźń\r\nŁukasz Żółć\r\n".encode(encoding)
    result = clean(data, "notes.txt")
    assert result.data.endswith(
        "\r\n[PERSON_1]\r\n".encode(encoding.removesuffix("_sig")).lstrip(b"\xff\xfe")
    )
    assert restore(result.data, result.name, result.mapping) == data


def test_a_code_page_comes_back_even_if_only_the_hidden_names_showed_it():
    data = "name;team\r\nŁukasz Żółć;IT\r\n".encode("cp1250")
    result = clean(data, "staff.csv")
    assert result.data.isascii()
    assert restore(result.data, result.name, result.mapping) == data
    assert restore(b"Dear [PERSON_1]", "answer.txt", result.mapping).decode() == "Dear Łukasz Żółć"
    assert "ENCODING" not in str(tokens.values(result.mapping))


def test_originals_go_into_ascii_with_control_characters_as_utf_8():
    assert restore(b"a\f[PERSON_1]", "a.txt", {"[PERSON_1]": "Müller"}).decode() == "a\fMüller"


def test_a_guessed_code_page_is_named():
    (note,) = clean("Zażółć gęślą jaźń".encode("cp1250"), "a.txt").notes
    assert "Windows-1250" in Reader().show(note)


@given(st.text(st.characters(codec="utf_8", exclude_characters="\0\ufeff")))
def test_valid_utf_8_is_never_taken_for_a_code_page(text):
    assert files.decode(text.encode())[0] == text


def test_a_value_found_once_is_hidden_wherever_it_repeats():
    result = clean(
        "badge K-1234567, lost K-1234567, not K-12345678", "", Rules({"BADGE": r"(?<=badge )K-\d+"})
    )
    assert result.text.startswith("badge [BADGE_1], lost [BADGE_1], not K-")


def test_a_picture_inside_markdown_is_hidden():
    assert clean("![me](data:image/png;base64,iVBORw0KGgo=)", "a.md").text == "![me]([FILE_1])"


@pytest.mark.parametrize(
    ("name", "cleaned"),
    [
        ("report 2027.md", "report 2027.md"),
        ("../../etc/notes.TXT", "notes.txt"),
        ("..\\a<b>\n.txt", "a_b__.txt"),
        ("..", "document.txt"),
        (f"umowa_{PESEL}.txt", "document.txt"),
        ("cv-lukasz-zolc.txt", "document.txt"),
        ("AnnaNowak.md", "document.md"),
        ("kowalski.txt", "document.txt"),
        ("lukasz.zolc", "document.txt"),
    ],
)
def test_the_files_name_is_safe_and_names_nobody(name, cleaned):
    assert clean("Łukasz Żółć", name).name == cleaned


def test_csv_keeps_its_quoting_and_title():
    source = f'sep=;\r\nReport\r\n\r\nid;note;sum\r\n{PESEL};"say ""hi"";\nto jan@firma.pl";=1+1\r\n'
    assert clean(source, "a.csv").text == source.replace(PESEL, "[PESEL_1]").replace(
        "jan@firma.pl", "[EMAIL_1]"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\n1,2\n", ","),
        ("Payments, May\n\na;b\n1,50;2,50\n3;4\n", ";"),
        ('a\tb\n"x,y,z"\t2\n', "\t"),
        ("a|b\n1|2\n", "|"),
        ("sep=;\na,b\n", ";"),
        ("one column\n", ","),
    ],
)
def test_the_delimiter_is_the_one_that_gives_even_rows(text, expected):
    assert files.delimiter(text) == expected


@pytest.mark.parametrize(
    ("table", "cell", "label"),
    [
        ("Phone list\nas of,2027-01-02\n\nteam,phone,x\nsales,600100200,y\n", "600100200", "phone"),
        ("team,phone\nsales,1\n\nsurname,pesel\nLis,2\n", "Lis", "surname"),
        ("surname,role,channel\nLis,manager,mobile\nKot,employee,email\nWilk,a,b\n", "Wilk", "surname"),
        ("Nazwisko,Lis\nPESEL,123\nTelefon,456\n", "123", "PESEL"),
        ("Nazwisko,Lis\nPESEL,123\nTelefon,456\n", "PESEL", ""),
        ("surname,2026,2027\nLis,1,2\n", "Lis", "surname"),
        ("address,notes\nBaker Street,x\n", "Baker Street", "address"),
        ("surname\nLis\nKot\n", "Kot", "surname"),
        ("full name,,pay\nEwa,Lis,5\n", "Lis", "full name"),
        ("born,employee,,pay\n,first name,surname,net\n1.2.1980,Ewa,Lis,5\n", "Lis", "surname"),
        ("born,employee,,pay\n,first name,surname,net\n1.2.1980,Ewa,Lis,5\n", "1.2.1980", "born"),
        ("surname,Lis,Kot,Wilk\nborn,1.2.1980,3.4.1981,5.6.1982\n", "Wilk", "surname"),
        ("surname,Lis,Kot,Wilk\nborn,1.2.1980,3.4.1981,5.6.1982\n", "5.6.1982", "born"),
        ("Phone,600100200\n\nsurname,team,pay,note\nLis,IT,5,x\n", "Lis", "surname"),
        ("via,day,surname,x\nphone,1,Lis,2\nemail,3,Kot,4\n", "Kot", "surname"),
    ],
)
def test_headers_and_a_forms_field_names_are_labels(table, cell, label):
    assert labels(table)[cell] == label


@pytest.mark.parametrize(
    ("name", "line"),
    [("", "{}\t{}\n"), ("a.txt", "{}\t{}\r\n"), ("a.md", "| {} | {} |\n"), ("a.csv", '{}, "{}"\n')],
)
def test_headers_are_context_however_a_table_is_typed(name, line):
    def typed(*rows):
        return "Staff\n\n" + "".join(
            line.format(*row) for row in [("Surname", "Born"), ("---", "---"), *rows]
        )

    source = typed(("Lis", "01.02.1980"), ("Kot", "May 2, 1981"))
    result = clean(source, name)
    assert result.text == typed(("[PERSON_1]", "[BIRTHDATE_1]"), ("[PERSON_2]", "[BIRTHDATE_2]"))
    assert restore(result.data, name, result.mapping).decode() == source


def test_a_json_key_is_context_for_the_object_under_it():
    source = '{"birth": {"date": "1981-04-03"}, "customer": {"date": "2026-01-02"}}'
    assert clean(source, "a.json").mapping == {"[BIRTHDATE_1]": "1981-04-03"}


def test_json_keys_are_labels():
    found = labels('{"phones": ["1", {"value": "2"}], "a": {"b": 3}, "c": "4"}', "a.json")
    assert [found[text] for text in "1234"] == ["phones", "phones", "b", "c"]


def test_json_stays_valid_with_numbers_keys_and_escapes_hidden():
    source = json.dumps({"pesel": int(PESEL), "jan@firma.pl": ["ó\nŁukasz Żółć", 1.50, None]}, indent=1)
    result = clean(source, "a.json")
    assert json.loads(result.data) == {"pesel": "[PESEL_1]", "[EMAIL_1]": ["ó\n[PERSON_1]", 1.5, None]}
    assert restore(result.data, "a.json", result.mapping).decode() == source


def test_restoring_escapes_originals_for_the_file_they_go_into():
    mapping = {"[ADDRESS_1]": 'ul. "Długa" 5, Kraków'}
    assert restore(b"a,b\n[ADDRESS_1],2\n", "a.csv", mapping).decode() == 'a,b\n"ul. ""Długa"" 5, Kraków",2\n'
    assert json.loads(restore(b'["[ADDRESS_1]"]', "a.json", mapping)) == list(mapping.values())


@settings(max_examples=50)
@given(st.lists(st.lists(texts, min_size=2, max_size=2), max_size=4), st.sampled_from(",;\t"))
def test_csv_restores_exactly(rows, delimiter):
    csv.writer(output := io.StringIO(), delimiter=delimiter).writerows([["a", "b"], *rows])
    result = clean(output.getvalue(), "a.csv")
    assert restore(result.data, "a.csv", result.mapping).decode() == output.getvalue()


@settings(max_examples=50)
@given(st.dictionaries(texts, st.lists(texts | st.just(int(PESEL)), max_size=3), max_size=3), st.booleans())
def test_json_restores_exactly(value, escaped):
    source = json.dumps(value, ensure_ascii=escaped)
    result = clean(source, "a.json")
    assert len(json.loads(result.data)) == len(value)
    assert restore(result.data, "a.json", result.mapping).decode() == source


@settings(max_examples=50)
@given(texts, st.sampled_from(["", "a.txt", "a.csv"]))
def test_any_text_restores_exactly(text, name):
    result = clean(text, name)
    assert restore(result.data, name, result.mapping).decode() == text


def test_a_pdf_becomes_its_text_and_pages_without_any_are_reported():
    result = pseudonymize(pdf(f"PESEL {PESEL}", "", "end", password=""), "invoice.pdf", RULES)
    assert (result.name, result.data) == ("invoice.txt", b"PESEL [PESEL_1]\n\nend\n")
    assert Reader().show(result.notes[-1]).startswith("1 page has no text")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", pdf(""), "no text|Tesseract"),
        ("a.pdf", pdf("x", password="secret"), "password"),
        ("a.pdf", b"%PDF-1.7 and no more", "damaged"),
        ("a.txt", b"\x89PNG\r\n", "damaged"),
        ("a.txt", b"\x7fELF\0\0\0\1", "isn't text"),
        ("a.doc", b"{\\rtf1 x}", "type of file"),
        ("a.json", b'{"a":\n 1,}', "line 2"),
        ("a.json", b"[" * 100_000, "too deeply"),
        ("a.docx", b"plain words", "damaged"),
        ("a.docx", files.OLE_SIGNATURE + b"x", "password"),
        ("a.odt", archive({"content.xml": "<a/>"}), "type of file"),
        ("a.xlsx", archive({"[Content_Types].xml": "<a"}), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_cleaned_is_refused_with_its_cause(name, data, cause):
    with pytest.raises(Refusal, match=cause):
        find(data, name, RULES)


def test_oversized_input_is_refused(monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED_MB", 1)
    monkeypatch.setattr(base, "MAX_MILLION_CHARACTERS", 1)
    with pytest.raises(Refusal, match="unpacks to more than 1 MB"):
        find(archive({"big.xml": " " * 2**21}), "a.docx", RULES)
    with pytest.raises(Refusal, match="1 million characters"):
        find(b"word " * 200_001, "a.txt", RULES)


def padded(end, length=4096):
    return ("so it goes. " * 400)[: length - len(end) - 1] + " " + end


@pytest.mark.parametrize(
    ("before", "after", "glue"),
    [
        (padded("some wo"), "rds", ""),
        (padded("some", 4000), "words", "\n"),
        (padded("PESEL 440514", 4082), "01359 and", ""),
        (padded(PESEL), "02070803628", "\n"),
        (padded("jan@firma.pl", 4000), "and more", "\n"),
        (padded("jan.kow", 4082), "alski@firma.pl", ""),
    ],
    ids=["hard cut", "soft cut", "cut number", "two numbers", "whole address", "cut address"],
)
def test_parts_of_a_paste_are_joined_so_that_values_stay_whole(before, after, glue):
    assert join_parts([before, after]) == before + glue + after


def test_an_account_cut_at_one_of_its_spaces_is_still_hidden():
    text = join_parts([padded("PL61 1090 1014", 4090), "0000 0712 1981 2874"])
    assert clean(text, "").text.endswith(" [IBAN_1]")
