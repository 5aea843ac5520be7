"""/payees: the register, and all that is known of one company."""

from collections.abc import Sequence
from typing import NamedTuple

from bot.chat.commands import paging
from bot.chat.turn import Effect, Turn
from bot.engine.core import Tx
from bot.payments import finding, register
from bot.payments.commands import books
from bot.store.shapes import Button, Keyboard
from flows.payment.accounts import shortened, spaced
from flows.payment.checks import sum_of
from flows.payment.ledger import Payee
from flows.payment.names import company_key, loose_key
from flows.payment.payment import ADDRESS, LABELS
from flows.text import Refusal, Text, _, bold, day, join, plain, plural

PAGE = 10
FILINGS_SHOWN = 6
PAYMENTS_SHOWN = 4


class View(NamedTuple):
    text: Text
    buttons: Keyboard
    more: bool = False


async def listed(turn: Turn) -> Effect:
    search, page = paging.position(turn)
    named = company_key(search) if search else None
    search = loose_key(search).encode()[:40].decode(errors="ignore")  # it must fit a button's data

    def read(tx: Tx) -> View:
        found = [row for row in register.on_file(tx) if search in loose_key(row.name)]
        companies = {company_key(row.name) for row in found}
        if search and not page and len(companies) == 1:
            return _company(tx, companies.pop(), turn.sender_id)
        # With its legal form, a name picks one of several sisters.
        if named in companies and named != search:
            return _company(tx, named, turn.sender_id)
        return _page(tx, found, page, turn.sender_id)

    text, buttons, more = await turn.engine.read(read)
    return lambda tx: paging.show(tx, turn, text, what=search, page=page, more=more, buttons=buttons)


def _page(tx: Tx, found: Sequence[Payee], page: int, person_id: int) -> View:
    rows = sorted(found, key=lambda row: (row.name.casefold(), row.currency))[page * PAGE :]
    lines = [join([row.name, spaced(row.account), plain(row.currency)], " · ") for row in rows[:PAGE]]
    buttons: list[list[Button]] = [
        [
            {"label": row.name[:24], "action": f"payee:{row.payee_hash}"},
            *_remove(tx, row, person_id, row.name[:24]),
        ]
        for row in rows[:PAGE]
    ]
    return View(
        join([bold(_("Payees on file: {count}", count=len(found))), *lines]), buttons, len(rows) > PAGE
    )


def _remove(tx: Tx, row: Payee, person_id: int, name: str) -> list[Button]:
    action = f"unlist:{row.payee_hash}:{row.account_hash[:16]}"
    button: Button = {"label": _("🗑 Remove {name}", name=name), "action": action}
    return [button] if person_id in tx.people.admins else []


async def opened(turn: Turn) -> Effect:
    def read(tx: Tx) -> View:
        if not (payee := register.current(tx, [turn.args]).get(turn.args)):
            raise Refusal(_("That payee is no longer on file."))
        return _company(tx, company_key(payee.name), turn.sender_id)

    view = await turn.engine.read(read)
    return lambda tx: turn.reply(tx, view.text, buttons=view.buttons)


def _company(tx: Tx, key: str, person_id: int) -> View:
    filings, latest, paid = finding.company(tx, key, PAYMENTS_SHOWN)
    current = [row for row in filings if row.current]
    totals = [
        plural(
            "{count} payment, {total}",
            "{count} payments, {total} in all",
            count,
            total=sum_of(total, currency),
        )
        for currency, count, total in paid
    ]
    older = _("and {count} more", count=len(filings) - FILINGS_SHOWN) if filings[FILINGS_SHOWN:] else None
    sections = [
        join([*map(_account, current), *_details(current)]),
        join([bold(_("Accounts approved")), *(_filing(tx, row) for row in filings[:FILINGS_SHOWN]), older]),
        join([bold(_("Latest payments")), *map(books.line, latest)]),
        join([bold(_("Paid so far")), *totals]) if totals else None,
    ]
    accounts = {row.account: row for row in current}.values()
    removals = [_remove(tx, row, person_id, shortened(row.account)) for row in accounts]
    return View(join(sections, "\n\n"), [*books.openers(latest), *filter(None, removals)])


def _account(row: Payee) -> Text:
    retired = _("needs approval again") if row.retired else None
    return join([row.name, spaced(row.account), plain(row.currency), row.details.get("bic"), retired], " · ")


def _details(newest_first: Sequence[Payee]) -> list[Text]:
    known = [row.details for row in newest_first]
    tax_ids = [join([LABELS["tax_id"], one["tax_id"]], ": ") for one in known if "tax_id" in one]
    addresses = (", ".join(one[name] for name in ADDRESS if name in one) for one in known)
    return tax_ids[:1] + [_("Address: {address}", address=address) for address in addresses if address][:1]


def _filing(tx: Tx, row: Payee) -> Text:
    signers = join(map(tx.people.name, row.grounds["signers"]), ", ") if row.grounds["signers"] else None
    since = _("taken back") if row.taken_back else _("replaced") if row.retired else None
    what = [shortened(row.account), plain(row.currency), signers, plain(row.thread_id), since]
    return join([day(row.approved_at), *what], " · ")


def unlist(tx: Tx, turn: Turn) -> Text:
    payee_hash, _colon, listed = turn.args.partition(":")
    turn.redraw(tx, removed := register.remove(tx, payee_hash, listed, turn.sender_id))
    return removed
