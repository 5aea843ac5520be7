"""XML, HTML, vCard, e-mail, and JSON whose labels stand apart from their values."""

import json
import re
from email import message_from_bytes, policy
from email.message import EmailMessage

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from flows.pseudonymize.document import pseudonymize, replace, restore
from flows.pseudonymize.spans import Rules
from flows.text import Reader, Refusal


def cleaned(source, name):
    """The result, which must restore to the same bytes."""
    data = source.encode() if isinstance(source, str) else source
    result = pseudonymize(data, name, Rules())
    assert restore(result.data, result.name, json.loads(json.dumps(result.mapping))) == data
    return result


def check(marked, name):
    """Each «value» becomes a token, and all else stays."""
    result = cleaned(re.sub("[«»]", "", marked), name)
    assert re.sub(r"\[[A-Z]+_\d+\]", "«»", result.text) == re.sub("«[^»]*»", "«»", marked)
    return result


XML = """<?xml version="1.0"?>
<k:kadry xmlns:k="http://example.com/Nowak"><!-- od: «Ewa Wiśniewska» -->
  <osoba login='«mzajac»' dzial="Lis"/>
  <osoba><imie>«Wilk»</imie><k:lastName>«Zaj&#261;c»</k:lastName><title>A &amp; B</title>
    <adres><nr>«12»</nr><miasto>«Gniezno»</miasto><kraj>PL</kraj></adres>
    <field name="date of birth">«1984-07-19»</field><kwota>601234567</kwota>
    <uwagi><![CDATA[Pisz & dzwoń: «601 234 568»]]></uwagi></osoba>
</k:kadry>"""


@pytest.mark.parametrize("name", ["a.xml", "a.txt"])
def test_xml_has_its_tags_and_attributes_as_context(name):
    result = check(XML, name)
    etree.fromstring(result.data)
    assert result.name == name
    assert restore(b"Pan [PERSON_3]", "answer.txt", result.mapping).decode() == "Pan Zając"


def test_html_is_read_across_its_tags_and_by_its_tables():
    check(
        """<!DOCTYPE html><title>Dla «Anny Nowak»</title><meta name="author" content="«Sowa»">
        <style>p { font-family: Georgia }</style><script>let mail = "«jan@firma.pl»"</script>
        <p class="Victoria">Konto <b>«61 1090 1014»</b>, <a href="?q=«Jan%20Kowalski»">tu</a></p>
        <table><tr><th>Nazwisko<th colspan=2>Kwota<th>Urodzony<tr><td>«Kot»<td>5<td>zł<td>«1.2.1980»</table>
        <dl><dt>Login</dt><dd>«kotek»</dd></dl><input name="password" value=«sekret»>""",
        "a.html",
    )
    result = cleaned("<p>Pani <b>Anna</b>\n  Mr&oacute;z, ul. Polna 7<br>00-238 Warszawa</p>", "a.htm")
    assert result.text == "<p>Pani <b>[PERSON_1]</b>, [ADDRESS_1]<br></p>"


def test_what_is_restored_into_an_edited_file_is_escaped_for_it():
    mapping = {"[OTHER_1]": 'Smith & "Sons" <ltd>'}
    root = etree.fromstring(restore(b'<a b="[OTHER_1]">[OTHER_1]</a>', "a.xml", mapping))
    assert root.text == root.get("b") == mapping["[OTHER_1]"]


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.xml", '<{0} a="{0}">{0}</{0}>'),
        ("a.vcf", "BEGIN:VCARD\nNOTE:{0}\n x\nPHOTO:AAAA\n"),
        ("a.txt", "Message-ID: <1>\nDKIM-Signature: x\n\n{0}=\n"),
    ],
)
def test_results_from_when_these_were_plain_text_restore_exactly(name, source):
    restored = restore(source.format("[PERSON_1]").encode(), name, {"[PERSON_1]": "O'Neil, Ann"})
    assert restored.decode() == source.format("O'Neil, Ann")


def test_entities_that_a_file_defines_are_read_and_never_expanded():
    check(
        '<!DOCTYPE a [<!ENTITY n "«Jan Kowalski»"><!ENTITY m "&n;&n;">]><a>&m;</a><b c="«601234567»', "a.xml"
    )


def test_a_vcard_is_read_by_its_properties():
    source = (
        "BEGIN:VCARD\r\nVERSION:2.1\r\n"
        "N;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:Kr=C3=B3l;R=C3=B3=\r\n=C5=BCa;;;\r\n"
        "BDAY:19860921\r\nitem1.ADR;HOME:;;Polna 7;Luboń;;62-030;Polska\r\n"
        "NOTE:Siostra\\, Anna Wiś\r\n niewska\r\n"
        "PHOTO;ENCODING=b:AAAA\r\nGEO:52.41378;16.70266\r\nEND:VCARD\r\n"
    )
    result = cleaned(source, "a.vcf")
    assert result.text.split("\r\n")[2:-2] == [
        "N:[PERSON_1];[PERSON_2];;;",
        "BDAY:[BIRTHDATE_1]",
        "item1.ADR;HOME:;;[ADDRESS_1];[LOCATION_1];;[ADDRESS_2];Polska",
        "NOTE:Siostra\\, [PERSON_3]",
        "GEO:[LOCATION_2];[LOCATION_3]",
    ]
    assert "left out" in Reader().show(result.notes[0])


def an_email(encoding):
    mail = EmailMessage()
    mail["From"], mail["To"] = "Łukasz Żółć <lz@firma.pl>", '"Brown, Rose" <rb@example.com>, kadry@firma.pl'
    mail["Subject"], mail["DKIM-Signature"] = "Urlop: Małgorzata Wiśniewska", "bh=abc"
    mail.set_content(
        "Mój PESEL to 85031512344.\n\nNazwisko\tDział\nKot\tIT\n", cte=encoding, charset="iso-8859-2"
    )
    mail.add_alternative("<p>Mój PESEL to <b>850315</b>12344.</p>", subtype="html", cte=encoding)
    mail.add_attachment(b"%PDF Nowak", "application", "pdf", filename="Nowak.pdf")
    mail.add_attachment("telefon\n5550132\n", "csv", filename="Nowak.csv")
    return mail.as_bytes(policy=policy.SMTP)


@pytest.mark.parametrize(
    ("name", "encoding"), [("a.eml", "base64"), ("a.eml", "8bit"), ("a.txt", "quoted-printable")]
)
def test_an_email_is_decoded_cleaned_and_still_an_email(name, encoding):
    result = cleaned(an_email(encoding), name)
    assert "From: [PERSON_1] <[EMAIL_1]>\r\n" in result.text
    assert not re.search("Brown|Rose|Wiś|Nowak|firma|DKIM|=\\?", result.text)
    parts = message_from_bytes(result.data, policy=policy.default).walk()
    assert [part.get_content().split() for part in parts if not part.is_multipart()] == [
        ["Mój", "PESEL", "to", "[PESEL_1].", "Nazwisko", "Dział", "[PERSON_5]", "IT"],
        ["<p>Mój", "PESEL", "to", "<b>[PESEL_1]</b>.</p>"],
        [],
        ["telefon", "[PHONE_1]"],
    ]
    edited = restore(result.data.replace(b"Urlop", b"Re"), name, result.mapping).decode()
    assert "Subject: Re: Małgorzata Wiśniewska" in edited


@pytest.mark.parametrize(
    "marked",
    [
        '{"rows": [[1, null, "«Kot»", "«1980-02-01»"]], "columns": ["id", "note", "surname", "dob"]}',
        '{"fields": [{"name": "id"}, {"name": "surname"}], "data": [[1, "«Kot»"], [2, "«Lis»"]]}',
        '[["surname", "amount"], ["«Kot»", 601234567]]',
        '[{"name": "surname", "value": "«Kot»"}]',
        '[{"a": "«Nowak»"}, {"a": "«Kowalski»"}, {"a": "«Wilk»"}]',
    ],
)
def test_json_labels_may_stand_apart_from_their_values(marked):
    check(marked, "a.json")


def test_findings_that_were_stored_when_xml_was_plain_text_still_apply():
    source = b"<a><b>x</b><c>85031512344</c></a>"
    result = replace(source, "a.xml", {"spans": [(0, 14, 25, "PESEL")], "slugs": []})
    assert result.text == "<a><b>x</b><c>[PESEL_1]</c></a>"
    assert restore(result.data, "a.txt", {"[PESEL_1]": "85031512344"}) == source


@pytest.mark.parametrize(
    "source", ["Content-Type: " + "a;" * 1500, "Received: x\n" * 600], ids=["long", "many"]
)
def test_an_email_with_endless_headers_is_refused(source):
    with pytest.raises(Refusal, match="damaged"):
        cleaned(source, "a.eml")


@pytest.mark.parametrize("line_end", ["\n", "\r"])
def test_a_padded_soft_line_break_cuts_no_name(line_end):
    source = "Content-Transfer-Encoding: quoted-printable\n\nPisze Anna Wi=C5=9Bn=  \niewska.\n"
    assert cleaned(source.replace("\n", line_end), "a.eml").text.endswith("Pisze [PERSON_1].\n")


def test_a_damaged_mapping_is_refused():
    result = cleaned("<imie>Zaj&#261;c</imie>", "a.xml")
    with pytest.raises(Refusal, match="damaged"):
        restore(result.data, "a.xml", dict.fromkeys(result.mapping, "AAAA"))


PIECES = [
    *"<>&\"';:=\n\r \\",
    "<imie>",
    "</imie>",
    "<b>",
    "<br>",
    "<td>",
    "<table>",
    "<!--",
    "<![CDATA[",
    "]]>",
]
PIECES += ["<a b=", "<script>", "&#261;", "Anna Nowak", "85031512344", "N:", "To: ", "=?utf-8?q?", "?=", "ł"]
PIECES += ["Content-Type: multipart/mixed; boundary=x\n", "--x\n", "Content-Type: message/rfc822\n"]


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(PIECES), max_size=12).map("".join),
    st.sampled_from(["xml", "html", "vcf", "eml"]),
)
def test_any_such_file_restores_exactly(source, suffix):
    cleaned(source, f"a.{suffix}")
