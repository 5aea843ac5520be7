"""The way to the bank and back: pausing, bank files and statements."""

import re
from datetime import date
from functools import partial
from itertools import groupby

from bot.chat.turn import Effect, Turn, number, text_of
from bot.engine import threads
from bot.engine.core import Tx
from bot.payments import bank_files, gate, pausing, repairs, standing, tables
from bot.payments.completing import today
from bot.payments.tables import BankFile
from bot.store import audit
from bot.store.shapes import Button
from flows.payment.reading.dates import due_date
from flows.text import Refusal, Text, _, bold, calendar_day, day, join, plain

EARLIER_FILES = 5
EXPLAINED = 8
UNTIL = re.compile(r"(?:until|till|do)\s+(.+)", re.IGNORECASE)
THREAD = re.compile(r"\bpay-[0-9]+\b")


def pause(tx: Tx, turn: Turn) -> Text | None:
    return pausing.pause(tx, turn.sender_id, turn.rows[0].id)


def resume(tx: Tx, turn: Turn) -> None:
    """As a reply to a message about a payment, it is meant for that one, and must not release them all."""
    replied = turn.message.reply_to_message
    names = turn.args.split() or {*THREAD.findall(text_of(replied) if replied else "")}
    if len(names) > 1:
        raise Refusal(join([_("Name one thread at a time."), turn.misuse().text], " "))
    only = next((threads.find(tx, name) for name in names if name.lower() != "all"), None)
    pausing.resume(tx, turn.sender_id, turn.rows[0].id, only)


async def bankfile(turn: Turn) -> Effect:
    if (dated := UNTIL.fullmatch(turn.args)) is None and turn.args:
        return partial(_earlier_file, turn)
    until = await turn.engine.read(partial(_last_day, dated[1])) if dated else None
    return partial(_new_files, turn, await bank_files.prepare(turn.engine, until))


def _last_day(typed: str, tx: Tx) -> date:
    if (last := due_date(typed, today(tx))) < today(tx):
        raise Refusal(_("{day} has passed. Check the date.", day=calendar_day(last.isoformat())))
    return last


def _earlier_file(turn: Turn, tx: Tx) -> None:
    if (wanted := number(turn.args.lstrip("#"))) is None:
        raise turn.misuse()
    if not 0 < wanted < 2**31 or not (earlier := tx.get(tables.bank_files, number=wanted)):
        raise Refusal(_("There is no bank file {number}.", number=wanted))
    if earlier.outdated:
        raise Refusal(
            _(
                "A payment in file {number} was taken back out of it, so that file could pay twice.",
                number=wanted,
            )
        )
    audit.record(
        tx, "refetched", _("Fetched bank file {number} again", number=wanted), actor_id=turn.sender_id
    )
    advice = _("This is a copy from {date}. Don't give it to the bank twice.", date=day(earlier.created_at))
    _send_file(tx, turn, earlier, join([advice, bank_files.caveat(tx, wanted)]))


def _new_files(turn: Turn, plan: bank_files.Plan, tx: Tx) -> None:
    made, later = bank_files.make(tx, plan, turn.sender_id), bank_files.for_later(tx, plan.until)
    if left_out := plan.run.left_out:
        _explain(tx, turn, left_out, None if made else later)
    left = bank_files.waiting(tx, plan.until) - len(left_out)
    more = (
        _("Left for the next {command}: {count}", command=plain("/bankfile"), count=left)
        if left > 0
        else None
    )
    for one in made:
        advice = _("Upload it to your bank, once. A statement then settles its payments.")
        _send_file(
            tx, turn, one.file, join([*one.remarks, advice, *([more, later] if one is made[-1] else [])])
        )
    if made or left_out:
        return None
    if tx.fact("paused"):
        return turn.reply(tx, gate.Paused().text)
    again: list[list[Button]] = [
        [
            {
                "label": _("File {number} again ({date})", number=file.number, date=day(file.created_at)),
                "action": f"bankfile:{file.number}",
            }
        ]
        for file in bank_files.latest(tx, EARLIER_FILES)
    ]
    return turn.reply(
        tx, join([_("Nothing is waiting for the bank."), later, standing.held(tx)]), buttons=again
    )


def _explain(tx: Tx, turn: Turn, left_out: dict[str, Text], footer: Text | None) -> None:
    named = [*left_out][:EXPLAINED]
    lines = [
        bold(_("⚠️ Can't go into a bank file: {count}", count=len(left_out))),
        *(join([join(alike, ", "), why], ": ") for why, alike in groupby(named, left_out.__getitem__)),
        _("They keep waiting. Mend the settings, pay them by hand, or cancel and request them anew."),
        footer,
    ]
    in_queue = (one for one in named if tx.one(tables.payments, reference=one).state == "queued")
    turn.reply(tx, join(lines), buttons=[[repairs.button("byhand", one, name=one)] for one in in_queue])


def _send_file(tx: Tx, turn: Turn, file: BankFile, advice: Text) -> None:
    caption = join([bold(_("Bank file {number}", number=file.number)), file.summary, advice])
    sent: Button = {"label": _("✅ The bank has sent them all"), "action": f"filepaid:{file.number}"}
    turn.reply(
        tx,
        caption,
        attachment={"stored": file.file_id},
        buttons=[[sent], [repairs.button("requeue", file.number, "file")]],
    )
