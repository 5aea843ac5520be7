"""/report and /payees."""

import re
from datetime import datetime

from bot.chat.commands import paging
from bot.chat.turn import Effect, Turn
from bot.engine import outbox
from bot.engine.core import Tx
from bot.payments import register, reports
from bot.store.shapes import Keyboard
from flows.payment.accounts import spaced
from flows.payment.names import loose_key
from flows.text import Text, _, bold, day, join

PAYEES_PAGE = 10


async def report(turn: Turn) -> Effect:
    now = datetime.fromtimestamp(turn.engine.database.clock(), turn.engine.settings.timezone)
    if not (match := re.fullmatch(r"(2\d{3})[-/.](0?[1-9]|1[0-2])", turn.args or f"{now:%Y-%m}")):
        raise turn.misuse()
    year, month = int(match[1]), int(match[2])
    text, sheet = await turn.engine.read(lambda tx: reports.month_report(tx, year, month, turn.sender_id))
    return lambda tx: turn.reply(
        tx, text, attachment=outbox.attach(tx, f"payments-{year}-{month:02}.csv", sheet) if sheet else None
    )


async def payees(turn: Turn) -> Effect:
    search, page = paging.position(turn)
    search = loose_key(search).encode()[:40].decode(errors="ignore")  # it must fit a button's data
    found = await turn.engine.read(
        lambda tx: [row for row in register.on_file(tx) if not search or search in loose_key(row.name)]
    )
    rows = sorted(found, key=lambda row: row.name.casefold())[page * PAYEES_PAGE :]
    lines = [join([row.name, spaced(row.account), day(row.approved_at)], " · ") for row in rows[:PAYEES_PAGE]]
    buttons: Keyboard = [
        [
            {
                "label": _("🗑 Remove {name}", name=row.name[:24]),
                "action": f"unlist:{row.payee_hash}:{row.account_hash[:16]}",
            }
        ]
        for row in rows[:PAYEES_PAGE]
    ]
    text = join([bold(_("Payees on file: {count}", count=len(found))), *lines])
    more = len(rows) > PAYEES_PAGE

    def show(tx: Tx) -> None:
        theirs = buttons if turn.sender_id in tx.people.admins else ()
        paging.show(tx, turn, text, what=search, page=page, more=more, buttons=theirs)

    return show


def unlist(tx: Tx, turn: Turn) -> Text:
    payee_hash, _colon, listed = turn.args.partition(":")
    turn.redraw(tx, removed := register.remove(tx, payee_hash, listed, turn.sender_id))
    return removed
