import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stdnum import iban, luhn
from stdnum.pl import pesel

from flows.pseudonymize.detect import detect


def found(text):
    return [(kind, text[start:end]) for start, end, kind in detect(text, names=False)]


def marked(kind, *examples):
    """Each example has its values «between these signs»."""
    return [pytest.param(kind, example, id=f"{kind} {example}") for example in examples]


@pytest.mark.parametrize(
    ("kind", "example"),
    marked(
        "PESEL",
        "Numer «85031512344».",
        "PESEL: «85031512345» ma złą sumę",
        "PESEL «850315 12344»",
        "pesel«85031512345»",
        "«８５０３１５１２３４４»",
        "我的号码是«85031512344»谢谢",
        "«85031\u200b512344»",
        "scan_«85031512344».pdf",
        "«85031512344» «85031512344»",
        "2027-01-15 «85031512344» 12:30",
        "PESEL «85031512345», a potem znów «85031512345»",
    )
    + marked("NIP", "«526-025-02-74»", "VAT PL«5260250274»", "NIP: «526 025 02 75»")
    + marked("REGON", "«123456785»", "REGON «123456789»", "«12345678512347»")
    + marked(
        "ID",
        "«ABA300000»",
        "dowód osobisty «ABC 123456»",
        "«ZS0000177»",
        "NI number «QQ 12 34 56 C»",
        "Passport no. «533380006»",
        "passport «I67585903»",
        "my passport number is «D52364648»",
        "身份证号«11010519491231002X»。",
    )
    + marked(
        "IBAN",
        "«DE89 3704 0044 0532 0130 00» 1500 EUR",
        "to «de89370400440532013000» today",
        "«GB29\xa0NWBK\xa06016\xa01331\xa09268\xa019»",
        "«PL61-1090-1014-0000-0712-1981-2874»",
        "«61 1090 1014 0000 0712 1981 2874» 2027",
        "«SA9888W2GJOZS2NP2WBAR4CQ»",
        "my account number is «12345678»",
        "mistyped «DE89 3704 0044 0532 0130 01»",
        "«DE89 3704 0044\n0532 0130 00»",
        "«BE68 5390 0754 7034» «BE68 5390 0754 7034»",
    )
    + marked(
        "CARD",
        "«4111 1111 1111 1111» 12/28",
        "«4111 1111 1111 1111» 123",
        "«3782 822463 10005»",
        "«5555-5555-5555-4444»",
        "card number «4111111111111112»",
    )
    + marked(
        "EMAIL",
        "<«anna.o'neil+x@mail.example.co.uk»>.",
        "«łukasz@żółw.pl»",
        "邮箱«li@example.cn»谢谢",
        "«ａｎｎａ＠ｅｘａｍｐｌｅ．ｃｏｍ»",
        "mailto:«anna@example.com»?subject=Hi",
        "«85031512344@example.com»",
        '«"anna nowak"@example.com» or «a!b#c@example.com»',
        "«anna [at] example [dot] com»",
        "«用户@例子.中国»",
    )
    + marked(
        "PHONE",
        "«+48 601 234 567» 12 maja",
        "«(+48) 601-234-567»",
        "«601 234 567», «22 628 12 34»",
        "«601234567»/«602345678»",
        "«(415) 555-0132 ext. 12»",
        "«1-800-555-0199»",
        "请打«209-890-5257x5070»谢谢",
        "«020 7946 0958»",
        "«07700 900123»",
        "«+44 (0)20 7946 0958»",
        "请打«13812345678»找我",
        "«138 1234 5678»",
        "«010-62345678»",
        "«06 12 34 56 78»",
        "tel. «12 34 567» lub «76 54 321»",
        "Fax: «030/1234567»",
        "«0048 601 234 567»",
        "«+48 601 234 567» «+48 602 345 678»",
    )
    + marked("IP", "from «192.168.1.20»:8080.", "[«2001:db8::1»]:443", "«10.0.0.0/8»", "IP:«fe80::1%eth0»")
    + marked("IP", "IP«63.235.47.11»", "host.«11.55.53.233»")
    + marked("SSN", "«536-90-4399»", "SS# «536904399»", "SSN «536904399»")
    + marked(
        "BIRTHDATE",
        "ur. «15.03.1985» r.",
        "urodzona dnia «5 października 1985»",
        "born at home on «March 5th, 1985», hired 2010-01-04",
        "DOB: «03/15/85»",
        "出生日期：«1985年3月15日»",
    )
    + marked(
        "ADDRESS",
        "Mieszka przy «ul. Długiej 5/12, 00-238 Warszawa». Dalej",
        "«al. Jana Pawła II 27 lok. 3»",
        "«ul. 3 Maja 12A»",
        "«UL. POLNA 7»",
        "adres «ul. polna 7 m. 2»",
        "«Marszałkowska 10/5, 00-590 Warszawa»",
        "at «221B Baker Street, London NW1 6XE» today",
        "«Flat 2, 10 High St\nLeeds\nLS1 4AP»",
        "«1600 Pennsylvania Avenue NW, Washington, DC 20500».",
        "«350 5th Ave, Suite 300, New York, NY 10118-0110»",
        "im at «12 elm street» now",
        "«PO Box 123»",
        "«ul. Rajska 7, 41-940 Piekary Śląskie»",
        "«ul. Kwiatowa 14, 62-080 Tarnowo Podgórne»",
        "mój adres to «polna 12/4»",
        "收货地址：«北京市朝阳区建国路88号»，谢谢",
        "«20 Elm Rise\nNew Malden\nKT3 4SP»",
    ),
)
def test_a_value_is_found_with_its_kind_and_nothing_around_it(kind, example):
    assert found(re.sub("[«»]", "", example)) == [(kind, value) for value in re.findall("«([^»]*)»", example)]


@pytest.mark.parametrize(
    "text",
    [
        "On 2027-01-15 at 14:30:05, and 15.01.2027 or 01/15/2027, in 1995-2005.",
        "Pay 1 234 567,89 zł, 601 234 567 PLN, $601234567, 601.234.567,00 or 4111111.11",
        "Invoice 601234567, faktura nr 5260250274, order #4111111111111111",
        "FV/2027/01/601234567 and INV-601234567 and INV601234567",
        "550e8400-e29b-41d4-a716-446655440000 and 12345678-1234-5678-1234-601234567890",
        "commit 85031512344abcdef, at 1798912469 or 1798912469123",
        "version 1.2.3.4 and 1.2.3.4.5, std::vector, items[1::2], 999.1.1.1",
        "500 000 000 mieszkańców i 1 234 567 890 drzew",
        "1 2 3 4 5 6 7 8 9 10 11 12",
        "ISBN 978-0-306-40615-7",
        "It is a 5 minute drive, 3 miles down the road.",
        "He was born at sea. On 5 May 2020 he left.",
        "Call me on 2027-01-15 10:30",
        "backup 20090315134244, firmware 2.0.8.1, Chrome/120.0.0.0",
        "zamówienie o numerze 915439696, receipt 7068528858",
        "请付601234567 PLN谢谢，单据ORD-8004-826411",
        "INV711926 and PO9647467",
        "Saldo +1 250 000,00",
        "pay-12 doc-13 [PESEL_1]",
    ],
)
def test_dates_amounts_and_references_stay(text):
    assert found(text) == []


def digits(count):
    return st.text("0123456789", min_size=count, max_size=count)


pesels = st.builds(lambda day, serial: f"{day:%y%m%d}{serial}", st.dates(), digits(4)).map(
    lambda body: body + pesel.calc_check_digit(body)
)
cards = digits(15).map(lambda body: f"4{body[1:]}" + luhn.calc_check_digit(f"4{body[1:]}"))
ibans = digits(18).map(lambda body: f"DE{iban.calc_check_digits('DE00' + body)}{body}")
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


@settings(max_examples=150)
@given(
    value=st.one_of(pesels, cards, ibans),
    space=st.sampled_from(["", " ", "\xa0", "\u202f", "-", "  "]),
    wide=st.booleans(),
    frame=st.sampled_from(["{}", "To {}.", "号码{}。", "e\u0301\u200b ({})", "a\n{}\nb"]),
)
def test_a_valid_number_is_covered_exactly_however_it_is_typed(value, space, wide, frame):
    typed = space.join(re.findall(".{1,4}", value)) if len(value) > 11 else value
    typed = typed.translate(FULL_WIDTH) if wide else typed
    assert [value for _, value in found(frame.format(typed))] == [typed]


def test_identifiers_alone_load_no_name_data():
    script = """if True:
        import sys
        from flows.pseudonymize.detect import detect, lexicon
        print(len(detect("Anna Nowak 85031512344", names=False)))
        print(lexicon._english_table.cache_info().currsize)
        print({"signoff_words", "morfeusz2", "spacy"} & set(sys.modules))"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.split() == ["1", "0", "set()"]
