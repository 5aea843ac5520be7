"""Each person reads in their own language."""

from tests.office import POLISH


async def test_a_polish_phone_gets_polish_while_its_colleagues_get_english(office):
    office.anna.phone.language = office.cleo.phone.language = "pl-PL"
    await office.cleo.says("/start")
    await office.anna.says(f"/pay 12 500,50 zł Drukarnia Lipa {POLISH} za ulotki")

    assert office.bob.card().text.startswith("12,500.50 PLN to Drukarnia Lipa")
    card = office.cleo.inbox[-1]
    assert card.text.startswith("12\N{NO-BREAK SPACE}500,50 PLN dla Drukarnia Lipa")
    assert await office.cleo.taps(card, "Zatwierdź") == "✅ Zatwierdzone przez: Cleo · pay-1"
    assert office.anna.inbox[-1].text.startswith("pay-1 ✅ opłacono")
    assert "Approved by Cleo" in office.bob.inbox[-1].text
    assert "większa od zera" in (await office.anna.says("/pay -5 Acme")).text
    assert office.telegram.commands(office.anna.id)["pay"] == "Złóż wniosek o płatność"


async def test_a_chosen_language_outranks_the_phones_until_it_is_given_up(office):
    office.anna.phone.language = "pl"
    await office.anna.taps(await office.anna.says("/language"), "English")
    await office.open()
    assert (await office.anna.says("/status")).text == "You have no requests yet."

    await office.anna.taps(await office.anna.says("/language"), "As in Telegram")
    assert (await office.anna.says("/status")).text == "Nie masz jeszcze żadnych wniosków."


async def test_the_examples_in_polish_messages_work(office):
    office.anna.phone.language = office.ola.phone.language = "pl"
    await office.has_paid()
    await office.anna.says("/pay 150,50 EUR Acme GmbH za toner")
    batch = f"Kwota;Waluta;Odbiorca;Rachunek;Tytuł\n20,50;PLN;Żółw;{POLISH};Ołówki".encode("cp1250")
    await office.anna.says("/pay", document=("paczka.csv", batch))

    assert office.provider.charged[-1]["title"] == "toner"
    assert office.bob.card().text.startswith("1 payment, 20.50 PLN")
    assert "t.me" in (await office.ola.says("/invite zatwierdzający")).text
    assert "stands in" in (await office.bob.says("/delegate 22 do 2099-02-01")).text
    await office.cleo.says("/delegate 21 do 01.02.2099")
    assert office.cleo.got("stands in for Cleo", "1 Feb 2099")
    assert "pay-3" in (await office.ola.says("/threads czeka")).text
