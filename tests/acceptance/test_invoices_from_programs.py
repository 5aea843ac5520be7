"""An invoice where nobody can be asked: it becomes a request, or the refusal names what it lacks."""

import pytest

from bot.engine import threads
from bot.payments.invoice_requests import request_from_invoice
from flows.payment.reading.fields import BadField
from tests.invoices import GERMAN, POLISH, ksef, ubl


async def test_an_invoice_becomes_a_request_with_what_is_given_beside_it(office):
    async def request(data, **fields):
        ready = await request_from_invoice(office.engine, "a.xml", data, fields, office.anna.id)
        origin = {"chat_id": office.anna.id, "topic": None, "message_ids": []}
        await office.engine.write(
            lambda tx: threads.start(tx, tx.flows["pay"], office.anna.id, origin, ready)
        )
        await office.settled()
        return office.bob.card().text

    for data, fields, lacking, cause in [
        (ksef(), {}, "account", "couldn't read account"),
        (ubl(kind="381"), {}, "amount", "credit note"),
        (b"hello", {"amount": 5}, "payee", "can't read this as an invoice"),
        (ubl(), {"due": "someday"}, "due", "as a date"),
    ]:
        with pytest.raises(BadField, match=cause) as refused:
            await request(data, **fields)
        assert refused.value.field == lacking

    card = await request(ksef(), account=POLISH, due="now")
    assert "1,230.00 PLN to Lipa sp. z o.o." in card and "VAT: 230.00 PLN" in card
    assert "addressed to Klon S.A., not to Our Firm" in card
    assert [m.file.name for m in office.bob.inbox if m.file] == ["a.xml", "a.html"]
    assert "another amount: 119.00 EUR" in await request(ubl(), amount=100)
    assert "5.00 EUR to Foo" in await request(b"hello", amount=5, payee="Foo", account=GERMAN)
