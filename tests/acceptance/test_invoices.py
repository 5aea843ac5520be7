"""Send the invoice, tap Confirm."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.invoices import GERMAN, KSEF_NUMBER, POLISH, cii, ksef, pdf, ubl
from tests.office import ENDING, OTHER

HEAD = """
Eiche GmbH
Waldweg 2
50667 Köln
USt-IdNr.: DE136695976

#Invoice No. {number}

Bill to:
{buyer}
ul. Polna 1

Due date: {due}
"""
FOOT = """
Subtotal          100.00 EUR
VAT 19%           19.00 EUR
Amount due        119.00 EUR

Please transfer the whole amount to our account.
IBAN: {account}
"""
STATEMENT = b":20:S\n:25:DE02120300000000202051\n:28C:1\n:60F:C270101EUR0,\n:62F:C270105EUR0,\n-\n"


def invoice(number="17", due="2020-01-01", buyer="Our Firm", account=GERMAN, text=HEAD + FOOT, **options):
    page = text.format(number=number, due=due, buyer=buyer, account=account)
    return f"invoice-{number}.pdf", pdf(page, **options)


async def tap(person, label):
    """Taps the last message, and returns what has become of it."""
    await person.taps(message := person.inbox[-1], label)
    return message


async def album(person, *captions_and_files):
    album_id = str(len(person.inbox))
    sent = [
        person.phone.send(text, document=file, media_group_id=album_id) for text, file in captions_and_files
    ]
    await person.office.settled()
    return sent


def files(person):
    return [message.file for message in person.inbox if message.file]


@pytest.fixture
def next_month(office):
    return datetime.fromtimestamp(office.clock(), UTC).date() + timedelta(30)


async def test_an_invoice_is_shown_corrected_confirmed_and_known_from_then_on(office, next_month):
    anna, bob, first = office.anna, office.bob, invoice(due=next_month)
    shown = await anna.says("/pay", document=first)
    for read in (
        "119.00 EUR to Eiche GmbH",
        "DE89 3704",
        "Due: ",
        "VAT: 19.00",
        "DE136695976",
        "off the page",
    ):
        assert read in shown.text
    assert "⚠️" not in shown.text and bob.inbox == []

    stale = shown.button("Confirm")["callback_data"]
    assert "Due: " not in (await tap(anna, "Pay now")).text
    await anna.taps(shown, "Confirm", data=stale)
    await tap(anna, "Change")
    await tap(anna, "Title")
    await anna.says("Rechnung 17, Stühle")
    await office.open()
    assert bob.inbox == []
    await anna.taps(anna.inbox[-1], "Confirm", times=2)
    assert files(bob) == [first] and "For: Rechnung 17, Stühle" in bob.card("pay-1").text
    await bob.approves("pay-1")

    # The tax id says who it is, and a small sum to the account on file needs nobody else.
    await anna.says("/pay", document=invoice("18", text=(HEAD + FOOT).replace("Eiche", "Eiche Holz")))
    assert "to Eiche GmbH" in anna.inbox[-1].text and "has passed" in anna.inbox[-1].text
    await tap(anna, "Change")
    await tap(anna, "Amount")
    await tap(anna, "Back")
    await tap(anna, "Never mind")
    await anna.says("/pay", document=invoice("18", text=f"{HEAD}\nAmount due: 238.00 EUR"))
    await tap(anna, "Confirm")
    assert office.provider.charges == [("pay-1", "119.00"), ("pay-2", "238.00")]

    await anna.says("/pay", document=first)
    await tap(anna, "Confirm")
    assert "duplicate of pay-1" in bob.card("pay-3").text
    assert (
        "account on file is another" in (await anna.says("/pay", document=invoice("19", account=OTHER))).text
    )
    await tap(anna, "Confirm")
    assert "Bank account changed" in bob.card("pay-4").text


async def test_whatever_disagrees_is_on_the_preview_and_on_the_card(office):
    anna = office.anna
    await office.has_paid("Eiche GmbH")
    for caption, document, warning in [
        ("191 Eiche GmbH", invoice(), "asks for another amount: 119.00 EUR"),
        (f"119 Eiche GmbH {OTHER}", invoice(), "gives another account: DE89 3704"),
        (f"119 Adam Kos {OTHER}", invoice(), "names another payee: Eiche GmbH"),
        ("119 Eiche GmbH invoice 71", invoice(), "has another number: 17"),
        ("office chairs", invoice(buyer="Their Firm Ltd"), "addressed to Their Firm Ltd, not to Our Firm"),
    ]:
        assert warning in (await anna.says(f"/pay {caption}", document=document)).text
        await tap(anna, "Confirm")
        assert warning in office.bob.card().text

    asked = await anna.says("/pay", document=invoice(account=OTHER, xml=cii()))
    assert "disagrees with itself on the account" in asked.text and "Account: DE89" in asked.text
    await tap(anna, "Confirm")
    assert "disagrees with itself on the account" in office.bob.card().text
    assert len(office.provider.charges) == 1


async def test_a_caption_that_says_it_all_starts_at_once_if_it_is_due(office, next_month):
    await office.has_paid("Eiche GmbH")
    caption = "/pay 119 Eiche GmbH for invoice 17"
    assert "⚡ Pay now" in (await office.anna.says(caption, document=invoice(due=next_month))).buttons
    await office.waits("60d")
    await office.anna.says(caption, document=invoice(due=next_month))
    await office.anna.says("/pay 20 Eiche GmbH for stamps", document=("scan.pdf", b"%PDF-1.4 damaged"))
    assert office.provider.charges[1:] == [("pay-2", "119.00"), ("pay-3", "20.00")]
    await office.anna.says("/pay 2000 Eiche GmbH", document=(huge := ("big.pdf", bytes(21 << 20))))
    assert files(office.bob) == [huge]


async def test_what_is_not_to_be_paid_takes_a_deliberate_tap_and_an_approver(closed_office):
    office = await closed_office.open(payer_name="Klon S.A.")
    anna = office.anna
    await office.has_paid("Eiche GmbH")
    settled = ksef("<Platnosc><Zaplacono>1</Zaplacono></Platnosc>")
    for data, why in [
        (ubl(kind="381"), "credit note"),
        (settled, "settled"),
        (ubl(means="59"), "direct debit"),
    ]:
        shown = await anna.says("/pay", document=("a.xml", data))
        assert why in shown.text and not ENDING.search(shown.text)
        assert shown.buttons == ["Request it all the same", "✖️ Never mind"]
    assert "Use the buttons" in (await anna.says("yes", reply_to=shown)).text
    await anna.taps(shown, "all the same")
    await anna.taps(shown, "Confirm")
    assert "direct debit" in office.bob.card("pay-2").text


async def test_a_ksef_invoice_gets_its_number_and_a_page_that_a_phone_can_show(closed_office):
    office = await closed_office.open_with_bank(
        payer_name="KLON SA", payer_iban="PL27114020040000300201355387"
    )
    anna = office.anna
    data = ksef("<FaWiersz><P_7>Ulotki &lt;script&gt;</P_7><P_8B>500</P_8B><P_11>1000</P_11></FaWiersz>")
    assert "What is the account" in (await anna.says("/pay", document=("fv.xml", data))).text
    assert "KSeF number?" in (await anna.says(POLISH)).text
    assert "checksum" in (await anna.says(KSEF_NUMBER[:-1] + "0")).text
    assert "⚠️" not in (await anna.says(KSEF_NUMBER)).text
    await tap(anna, "Confirm")
    assert f"/VAT/230,00/IDC/5265877635/INV/{KSEF_NUMBER}" in office.bob.card().text
    xml, page = files(office.bob)
    assert xml.content == data and page.name == "fv.html"
    assert all(words in page.content.decode() for words in ("Ulotki &lt;script&gt;", "Łódź", "1,230.00 PLN"))
    await office.bob.approves("pay-1")

    for caption, name in [(KSEF_NUMBER, "fv.xml"), ("", f"faktura_{KSEF_NUMBER}.xml")]:
        shown = await anna.says(f"/pay {caption}", document=(name, data))
        assert f"KSeF number: {KSEF_NUMBER}" in shown.text and "PL61 1090" in shown.text
    await anna.says("/pay", document=("fv.xml", data))
    assert "✅ Confirm" in (await tap(anna, "Skip")).buttons


async def test_an_album_is_one_request_unless_it_holds_several_invoices(office):
    anna, pages = office.anna, [invoice(text=HEAD), invoice("p2", text=FOOT), ("terms.pdf", pdf("Terms"))]
    await album(anna, ("", pages[0]), ("", pages[1]), ("/pay", pages[2]))
    (shown,) = anna.inbox
    assert "119.00 EUR to Eiche GmbH" in shown.text and "3 files" in shown.text
    await tap(anna, "Confirm")
    assert files(office.bob) == pages

    sent = await album(anna, ("", invoice("20")), ("", invoice("21")))
    assert len(anna.got("What shall I do")) == 1
    assert "can't tell which" in (await anna.says("/pay 119 Eiche GmbH", reply_to=sent[1])).text
    await anna.taps(anna.got("What shall I do")[0], "Pay")
    said, one, other = anna.inbox[-3:]
    assert (
        "different invoices" in said.text
        and "For: Invoice 20" in one.text
        and "For: Invoice 21" in other.text
    )
    await anna.taps(other, "Confirm")
    assert files(office.bob)[3:] == [invoice("21")]

    await anna.says("/pay", document=pages[0], media_group_id="slow")
    assert "only this file of its album" in anna.inbox[-1].text
    await anna.taps(await anna.says(document=pages[1], media_group_id="slow"), "Pay")
    assert "119.00 EUR to Eiche GmbH" in anna.inbox[-1].text and "2 files" in anna.inbox[-1].text


async def test_a_file_with_no_caption_gets_the_buttons_that_fit_it_and_its_sender(office):
    anna, ola = office.anna, office.ola
    offer = await anna.says(document=("bank.sta", STATEMENT))
    assert offer.buttons == ["💸 Pay", "🕶 Pseudonymize", "✖️ Never mind"]
    await anna.taps(offer, "Pay", data=offer.button("Pay")["callback_data"].replace(":pay", ":statement"))
    assert "accountants and admins only" in anna.inbox[-1].text
    assert "statement" in (await ola.says(document=("bank.txt", STATEMENT))).buttons[0]
    await tap(ola, "statement")
    assert ola.got("Statement read")

    await anna.taps(await anna.says(document=invoice(), forwarded=True), "Pay", times=2)
    assert len(anna.got("Shall I request this?", "119.00 EUR")) == 1
    await anna.taps(await anna.says(photo=b"\xff\xd8\xff blurred"), "Pay")
    assert "I'll attach it" in anna.inbox[-1].text and "How much" in anna.inbox[-1].text
    await anna.says(f"15 Kot S.A. {POLISH} za parking")
    await tap(anna, "Confirm")
    assert files(office.bob)[0].content == b"\xff\xd8\xff blurred"


async def test_reminders_replacements_and_remarks_send_nothing_twice_or_early(office, next_month):
    anna = office.anna
    await office.has_paid("Eiche GmbH")
    for document, warning in [
        (invoice(text=f"#2. Mahnung\n{FOOT}"), "whose title is “2. Mahnung”"),
        (invoice(text=f"{HEAD}{FOOT}\nThis replaces our invoice 16."), "replaces another"),
    ]:
        assert warning in (await anna.says("/pay 119 Eiche GmbH", document=document)).text
        await tap(anna, "Confirm")
        assert warning in office.bob.card().text

    await anna.says("/pay 119 Eiche GmbH w terminie", document=invoice("18", due=next_month))
    shown = await tap(anna, "as on the invoice")
    assert f"Due: {next_month}" in shown.text and "For: Invoice 18" in shown.text
    await anna.taps(await anna.says("next week please", document=invoice("19")), "Pay")
    assert "You wrote “next week”" in anna.inbox[-1].text
    assert "Confirm" in (await tap(anna, "Pay now")).buttons[0]

    bare = invoice("20", due="14 days", text=f"{HEAD}\nAmount due: 238.00 EUR")
    shown = await anna.says("/pay", document=bare)
    assert "no due date, so it goes out at once" in shown.text and "took the one on file" in shown.text
    dense = HEAD.replace("\nDue date: {due}\n", "Amount due: 238.00 EUR\nIBAN: {account}")
    shown = await anna.says("/pay", document=invoice("21", account=OTHER, text=dense))
    assert "Account: GB29" in shown.text
    assert len(office.provider.charges) == 1
