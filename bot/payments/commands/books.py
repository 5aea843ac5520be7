"""/report and /find."""

import asyncio
import re
from datetime import datetime
from zoneinfo import ZoneInfo

from bot.chat import drafts
from bot.chat.commands import paging
from bot.chat.turn import Effect, Turn
from bot.engine import outbox
from bot.engine.core import Tx
from bot.payments import archives, finding, journal, reports
from bot.payments.finding import Found
from bot.store.shapes import Button, Keyboard
from flows.payment import card
from flows.payment.ledger import FATES
from flows.text import Refusal, Text, _, bold, day, join, plain

FOUND_PAGE = 8
NAMED = 10  # of the payments that keep a month open
_YEAR, _MONTH = r"(?P<year>2\d{3})", r"(?P<month>0?[1-9]|1[0-2])"
SEARCH_LIMIT = 140  # characters


async def report(turn: Turn) -> Effect:
    """Its button closes the month."""
    engine = turn.engine
    now = datetime.fromtimestamp(engine.database.clock(), engine.settings.timezone)
    typed = turn.args or f"{now:%Y-%m}"
    if not (
        match := re.fullmatch(f"{_YEAR}[-/. ]{_MONTH}", typed)
        or re.fullmatch(f"{_MONTH}[-/. ]{_YEAR}", typed)
    ):
        raise turn.misuse()
    tapped = bool(turn.update.callback_query)
    month = await reports.month(engine, int(match["year"]), int(match["month"]), turn.sender_id, close=tapped)
    reader = await engine.read(lambda tx: tx.people.reader(turn.sender_id))
    totals, sheet = await asyncio.to_thread(
        lambda: (reports.totals(month), reports.sheet(month.lines, reader))
    )
    invoices = await archives.attach(engine, month.name, (line.thread_id for line in month.lines))

    def send(tx: Tx) -> None:
        for archive in invoices:
            turn.reply(tx, _("The invoices of {month}", month=plain(month.name)), attachment=archive)
        attachment = outbox.attach(tx, f"payments-{month.name}.csv", sheet) if month.lines else None
        note, buttons = _closing(month, tx.settings.timezone)
        turn.reply(tx, join([totals, note]), attachment=attachment, buttons=buttons)

    return send


def _closing(month: reports.Month, zone: ZoneInfo) -> tuple[Text | None, Keyboard]:
    if not month.unsettled:
        return _("🔒 This month is closed, and won't change.") if month.closed else None, ()
    still_open = _(
        "⏳ It is still open. Payments that its statement may yet show: {count}. Send me the statement, "
        "and ask again. Once it is closed, by {date} at the latest, they count in the month after.",
        count=len(month.unsettled),
        date=day(journal.closes_at(month.start, zone)),
    )
    more = _("and {count} more", count=len(rest)) if (rest := month.unsettled[NAMED:]) else None
    named = join([join(month.unsettled[:NAMED], ", "), more], " ")
    return join([still_open, named]), [[{"label": _("🔒 Close it now"), "action": f"report:{month.name}"}]]


async def find(turn: Turn) -> Effect:
    """What was typed stays in a draft, since it doesn't fit a button."""
    token, page = paging.position(turn)
    if tapped := turn.update.callback_query:
        text = await turn.engine.read(lambda tx: drafts.read(tx, turn.sender_id, token, "find"))
    elif not (text := " ".join(turn.args.split()).strip("\"'„“”")):
        raise turn.misuse()
    if len(text) > SEARCH_LIMIT:
        raise Refusal(_("Keep a search under {limit} characters.", limit=SEARCH_LIMIT))
    found = await turn.engine.read(
        lambda tx: finding.find(tx, text, turn.sender_id, page * FOUND_PAGE, FOUND_PAGE + 1)
    )
    shown, more = found[:FOUND_PAGE], len(found) > FOUND_PAGE
    nothing = _("None that you may see. I look for a payee, an invoice number, a tax id or an amount.")
    listed = join([bold(_("Payments that fit {text}", text=text)), *([*map(line, shown)] or [nothing])])

    def show(tx: Tx) -> None:
        what = drafts.save(tx, turn.sender_id, "find", text) if more and not tapped else token
        paging.show(tx, turn, listed, what=what, page=page, more=more, buttons=openers(shown))

    return show


def line(found: Found) -> Text:
    purpose = found.payment.get("invoice") or found.payment["title"][:40] or None
    parts = [card.payment_title(found.payment), purpose, FATES[found.fate], day(found.requested_at)]
    return join([plain(found.reference), *parts], " · ")


def openers(shown: list[Found]) -> Keyboard:
    buttons: list[Button] = [{"label": one.reference, "action": f"status:{one.reference}"} for one in shown]
    return outbox.in_rows(buttons, 4)
