"""From an invoice's files to a request, for the chat and for programs alike."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath

from bot.engine.core import Engine, Request, Tx
from bot.engine.processes import Lane
from bot.payments import invoices, likeness, register
from bot.payments.completing import completed, today
from bot.payments.flow import request_for
from bot.payments.setup import rail_for
from bot.store import files as stored
from bot.store.tables import Thread
from flows.bounds import OverLimit
from flows.files import damaged
from flows.payment.amounts import Amount, beyond_doubt
from flows.payment.names import company_key
from flows.payment.payment import Payment
from flows.payment.reading.fields import BadField
from flows.payment.reading.invoices import LIMITS, matching
from flows.payment.reading.invoices.printout import as_html
from flows.payment.reading.invoices.stated import File, Read, Stated, read_files
from flows.payment.reading.request import REQUIRED, amount_in, currency_in, from_fields
from flows.text import Text, _, join

INVOICES = Lane("invoices", 2, LIMITS)


async def read(engine: Engine, files: Sequence[File], sender_id: int) -> list[Read]:
    """One for each invoice among the files. What can't be read can still be attached."""
    day = await engine.read(today)
    try:
        return await engine.processes.run(read_files, files, day, lane=INVOICES, sender_id=sender_id)
    except OverLimit as refusal:
        return [Read(range(len(files)), problem=refusal.text)]
    except ChildProcessError:  # a parser crashed on it
        return [Read(range(len(files)), problem=damaged().text)]


def save(tx: Tx, files: Sequence[File], found: Read, requester_id: int, keep_s: float) -> list[str]:
    own = [files[place] for place in found.places]
    if found.printout:
        page = as_html(found.printout, tx.people.reader(requester_id))
        own.append(File(f"{PurePath(own[0].name).stem}.html", page))
    return [stored.save(tx, *file, keep_s=keep_s) for file in own]


def as_on_file(tx: Tx, stated: Stated, category: str | None) -> Stated:
    """Its payee under the name that the register has for the same tax id, or for the same company."""
    fields = stated["fields"]
    name, tax_id = fields.get("payee", ""), fields.get("tax_id")
    taxed_alike = register.with_tax_id(tx, tax_id) if tax_id else []
    same = [payee for payee in taxed_alike if payee.category in (None, category)]
    if name and not same and not register.named(tx, name, category):
        same = [
            payee
            for payee in likeness.Register(tx, category).resembling(name)
            if company_key(payee.name) == company_key(name) and not (tax_id and "tax_id" in payee.details)
        ]
    if not same:
        return stated
    closest = max(same, key=lambda payee: (payee.currency == fields.get("currency"), payee.approved_at))
    return {**stated, "fields": fields | {"payee": closest.name}}


def account_on_file(tx: Tx, values: Mapping[str, str], stated: Stated | None) -> str | None:
    """Not if the invoice offers only other accounts."""
    payee = register.payee_named(tx, values["payee"], values["currency"], values.get("category"))
    offered = stated["accounts"] if stated and matching.is_its_payee(stated, values["payee"]) else []
    return payee.account if payee and (not offered or payee.account in offered) else None


def doubts(tx: Tx, payment: Payment, stated: Stated | None) -> list[Text]:
    names = [*(account.name for account in tx.config.payment.accounts), tx.settings.payer_name]
    return [*matching.doubts(payment, stated, [*dict.fromkeys(filter(None, names))])] if stated else []


async def request_from_invoice(
    engine: Engine,
    name: str,
    data: bytes,
    fields: Mapping[str, object],
    requester_id: int,
    more_doubts: Sequence[Text] = (),
) -> Request:
    """For where nobody can be asked. `fields` outrank the invoice, and a BadField names one that it lacks."""
    files = [File(name, data)]
    (found,) = await read(engine, files, requester_id)

    def prepare(tx: Tx) -> Request:
        typed = {name: str(value) for name, value in fields.items()}
        stated = found.stated and as_on_file(tx, found.stated, typed.get("category"))
        payment = _payment(tx, typed, stated, found.problem)
        payment["files"] = [files[0].digest]
        return request_for(
            tx.vault, {0: payment}, doubts={0: [*more_doubts, *found.doubts, *doubts(tx, payment, stated)]}
        )

    def store(tx: Tx, thread: Thread) -> None:
        request.store(tx, thread)
        invoices.keep(tx, thread, save(tx, files, found, requester_id, tx.settings.invoice_retention))

    request = await engine.read(prepare)
    return request._replace(store=store)


def _payment(tx: Tx, typed: dict[str, str], stated: Stated | None, problem: Text | None) -> Payment:
    usual = tx.settings.default_currency
    if stated and stated["reason"] and "amount" not in typed:
        why = matching.NOT_PAYABLE[stated["reason"]]
        raise BadField(join([why, _("To pay it all the same, give its amount.")], " "), "amount")
    if "amount" in typed:
        typed["amount"], typed["currency"] = amount_in(
            typed, (stated and stated["fields"].get("currency")) or usual
        )
    elif "currency" in typed:
        typed["currency"] = currency_in(typed, usual)
    values = matching.added_to(typed, stated) if stated else typed
    if "account" not in values and {"payee", "currency"} <= values.keys():
        values |= {"account": account} if (account := account_on_file(tx, values, stated)) else {}
    for name in REQUIRED:
        if name not in values:
            missing = _("I couldn't read {field} from the invoice. Give it as well.", field=name)
            raise BadField(join([problem, missing], " "), name)
    values["amount"] = beyond_doubt(Amount(values["amount"], values["currency"]))
    return rail_for(tx.settings, tx.config).fit(completed(tx, from_fields(values, usual, today(tx))))
