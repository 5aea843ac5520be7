"""Whatever is hidden in a text stays hidden when it is wrapped, hyphenated, set in a PDF or escaped."""

import html
import json
import quopri
import random
import re
import textwrap
from io import BytesIO
from urllib.parse import quote, quote_plus, unquote_plus

import pytest
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from flows.pseudonymize.detect import detect
from flows.pseudonymize.document import pseudonymize, restore
from flows.pseudonymize.spans import Rules

SENTENCES = [
    "Zaświadcza się, że jest u nas zatrudniona Pani «Anna Mróz», PESEL «85031512344».",
    "Według akt jest urodzona dnia «12 marca 1985» r. i pracuje na pełen etat.",
    "Tożsamość potwierdza dowód osobisty «ABA 300000», ważny do końca roku.",
    "Pensję przelewamy na konto numer «61 1090 1014 0000 0712 1981 2874» co miesiąc.",
    "W razie pytań prosimy o kontakt, telefon «601 234 567» albo «anna.mroz@poczta.example.pl».",
    "Mieszka przy «ul. Długiej 5/12, 00-238 Warszawa», razem z matką.",
    "Pismo podpisała «Małgorzata Wiśniewska-Zając» w imieniu spółki.",
    "Please refund Mr. «Edward Brown» on «DE89 3704 0044 0532 0130 00» by Friday.",
    "He was born on «March 5th, 1985», and his card is «4111 1111 1111 1111».",
    "Write to «221B Baker Street, London NW1 6XE» or call «+44 20 7946 0958» today.",
    "The form from «Christopher Rose» gives the number «536-90-4399» and the address «192.168.1.20».",
]


def story(chance):
    return " ".join(chance.sample(SENTENCES, 4))


def plain(marked):
    return re.sub("[«»]", "", marked)


def wrapped(text, chance):
    indent = chance.choice(["", "", "   ", "> "])
    width = chance.randint(8, 100)
    lines = textwrap.wrap(
        text, width, initial_indent=indent, subsequent_indent=indent, break_long_words=False
    )
    return chance.choice(["\n", "\r\n", " \n"]).join(lines)


def cut(text, chance):
    """As a terminal does it."""
    return "\n".join(re.findall(f".{{1,{chance.randint(30, 100)}}}", text))


def hyphenated(text, chance):
    width, lines = chance.randint(20, 80), []
    while len(text) > width:
        if re.fullmatch(r"[^\W\d]{2}[a-ząćęłńóśźż]{2}", text[width - 3 : width + 1]):
            lines.append(text[: width - 1] + "-")
            text = text[width - 1 :]
        else:
            end = text.rfind(" ", 0, width) if " " in text[:width] else (text + " ").index(" ")
            lines.append(text[:end])
            text = text[end + 1 :]
    return "\n".join([*lines, text])


def for_xml(text, chance):
    return html.escape(text).encode("ascii", "xmlcharrefreplace").decode()


def for_json(text, chance):
    return json.dumps(wrapped(text, chance) if chance.random() < 0.5 else text)


def for_a_url(text, chance):
    return "https://example.com/find?q=" + chance.choice([quote, quote_plus])(text)


def for_email(text, chance):
    return quopri.encodestring(text.encode()).decode()


def left_readable(text, spans):
    """The letters and digits outside the spans."""
    for start, end, _ in reversed(spans):
        text = text[:start] + " " + text[end:]
    return text


def signs(text):
    text = re.sub(r"\\u....|\\[rn]", lambda escape: json.loads(f'"{escape[0]}"'), text)
    text = unquote_plus(html.unescape(quopri.decodestring(text.encode()).decode(errors="replace")))
    return "".join(filter(str.isalnum, text.removeprefix("https://example.com/find?q=")))


def shows_nothing_more(result, marked):
    """Whether all that can be read in the result comes, in order, from outside the marked values."""
    harmless = iter(signs(re.sub("«.*?»", " ", marked)))
    return all(sign in harmless for sign in signs(result))


@pytest.mark.parametrize("lay_out", [wrapped, cut, hyphenated, for_xml, for_json, for_a_url, for_email])
def test_layout_and_escapes_uncover_nothing(lay_out):
    for seed in range(60):
        marked = story(chance := random.Random(seed))
        text = lay_out(plain(marked), chance)
        result = left_readable(text, detect(text))
        assert shows_nothing_more(result, marked), (seed, result)
        assert len(signs(result)) > 0.7 * len(signs(re.sub("«.*?»", "", marked))), (seed, result)


def in_a_pdf(lines):
    letters = "ąćęłńóśźżŁ"
    names = "aogonek cacute eogonek lslash nacute oacute sacute zacute zdotaccent Lslash"
    writer = PdfWriter()
    page = writer.add_blank_page(600, 800)
    encoding = f"<</Differences[128/{'/'.join(names.split())}]>>"
    font = f"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding {encoding}>>"
    resources = BytesIO(f"<</Font<</F {font}>>>> ".encode())
    page[NameObject("/Resources")] = DictionaryObject.read_from_stream(resources, None)
    codes = {ord(letter): 128 + index for index, letter in enumerate(letters)}
    shown = "".join(f"<{line.translate(codes).encode('latin-1').hex()}> Tj T* " for line in lines)
    content = StreamObject()
    content.set_data(f"BT /F 9 Tf 12 TL 20 780 Td {shown} ET".encode())
    page.replace_contents(content)
    writer.write(output := BytesIO())
    return output.getvalue()


def test_a_pdf_uncovers_nothing():
    for seed in range(10):
        marked = story(chance := random.Random(seed))
        result = pseudonymize(in_a_pdf(hyphenated(plain(marked), chance).split("\n")), "a.pdf", Rules())
        assert shows_nothing_more(re.sub(r"\[[A-Z]+_\d+\]", " ", result.text), marked), (seed, result.text)
        assert signs(restore(result.text.encode(), "", result.mapping).decode()) == signs(marked)


@pytest.mark.parametrize(
    "example",
    [
        "«Anna Nowak»\n«Jan Kowalski»\n«Ewa Wiśniewska»",
        "«601234567»\n«602345678»",
        "Dziękuję za szybką odpowiedź i przesyłam dokumenty.\n\n«Anna Nowak»\nKierownik Działu",
        "Kwoty do zapłaty w kolejnych miesiącach tego roku:\n500\n600\n700",
        "na konto «61 1090\n1014 0000 0712 1981 2874», tak jak dotąd, do dziesiątego dnia miesiąca",
        r"C:\temp\notes\report.txt is 50%25 done, a+b",
    ],
)
def test_lines_are_joined_only_to_hide_more(example):
    text = plain(example)
    assert [text[start:end] for start, end, _ in detect(text)] == re.findall("«([^»]*)»", example)


def test_a_users_rules_hold_in_any_layout():
    text = "on Project Phoe-\nnix and Project%20Phoenix, badge EMP-\n00417"
    found = detect(text, Rules({"EMPLOYEE": r"EMP-\d{5}"}, always=("Project Phoenix",)))
    assert [text[start:end] for start, end, _ in found] == [
        "Project Phoe-\nnix",
        "Project%20Phoenix",
        "EMP-\n00417",
    ]
