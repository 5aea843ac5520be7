"""Mark paid, Not sent, Back to the queue, Pay by hand and Pay now. Each waits for Confirm."""

from functools import partial
from typing import TypedDict, cast

from bot.chat import drafts
from bot.chat.turn import Effect, Turn, number
from bot.engine import outbox, threads
from bot.engine.core import Tx
from bot.engine.decisions import TOO_OLD
from bot.payments import repairs, schedule, settling, white_list
from bot.payments.moves import THREADS_PER_WRITE
from bot.payments.repairs import Word
from bot.payments.tables import payments
from bot.store import tables
from bot.store.shapes import Button
from flows.payment.accounts import spaced
from flows.payment.bank.qr import payment_qr
from flows.payment.bank.titles import has_split_title, transfer_title
from flows.payment.ledger import Entry
from flows.payment.payment import ADDRESS, LABELS, Payment, fields
from flows.text import Refusal, Text, _, bold, join

ACTIONS = {
    "went": settling.mark_paid,
    "stayed": settling.mark_not_sent,
    "requeue": settling.requeue,
    "paynow": schedule.pay_now,
}


class Said(TypedDict):
    word: Word
    subject: str  # a reference, a thread or a file's number
    seen: dict[str, dict[str, int]]  # by thread, each payment's version


def ask(tx: Tx, turn: Turn) -> Text:
    subject, _colon, situation = turn.args.partition(":")
    word = cast(Word, turn.name)
    if turn.name == "filepaid":
        word, situation = "went", "file"
    if situation == "file" and word in ("went", "requeue"):
        entries = settling.in_file(tx, word, min(abs(number(subject) or 0), 2**31 - 1))
    else:
        entries = settling.in_thread(tx, word, subject, situation)
    said: Said = {"word": word, "subject": subject, "seen": {}}
    for entry in entries:
        said["seen"].setdefault(entry.thread_id, {})[entry.reference] = entry.version
    preview = settling.preview(tx, word, entries, turn.sender_id)
    # A message of its own, so that a double tap can't land on it.
    turn.reply(
        tx, preview, buttons=drafts.confirm_buttons("said", drafts.save(tx, turn.sender_id, "said", said))
    )
    return _("Not counted yet: confirm it below.")


async def confirm(turn: Turn) -> Effect:
    def read(tx: Tx) -> Said:
        draft = tx.get(tables.drafts, token=turn.args, person_id=turn.sender_id, kind="said")
        if not draft or draft.expires_at <= tx.now:
            raise Refusal(TOO_OLD)
        return cast(Said, draft.data)

    def act(seen: list[dict[str, int]], tx: Tx) -> list[Entry]:
        tx.people.require(turn.sender_id, "admin")
        entries = settling.unchanged(tx, {name: version for one in seen for name, version in one.items()})
        if said["word"] in ACTIONS:
            ACTIONS[said["word"]](tx, entries, turn.sender_id)
        return entries

    def finish(tx: Tx) -> Text:
        drafts.take(tx, turn.sender_id, turn.args, "said")
        if not (entries := [*done, *act(rest, tx)]):
            turn.redraw(
                tx,
                stale := join([settling.NOT_NOW, _("Something has changed since, so I did nothing.")], " "),
            )
            return stale
        return _by_hand(tx, turn, entries[0]) if said["word"] == "byhand" else _noted(tx, turn, said, entries)

    said = await turn.engine.read(read)
    if said["word"] == "byhand":
        await white_list.consult(turn.engine, payments.c.reference == said["subject"], leaving=True)
    rest, done = [*said["seen"].values()], []
    while len(rest) > THREADS_PER_WRITE:  # a large file, in parts between which taps get their turn
        done += await turn.engine.write(partial(act, rest[:THREADS_PER_WRITE]))
        del rest[:THREADS_PER_WRITE]
    return finish


def _noted(tx: Tx, turn: Turn, said: Said, entries: list[Entry]) -> Text:
    subject = said["subject"]
    what = _("file {number}", number=int(subject)) if subject.isdigit() else subject
    whole = len(entries) == sum(map(len, said["seen"].values()))
    if said["word"] == "requeue":
        noted = _("Noted: the bank refused {what}.", what=what)
    elif said["word"] == "paynow":
        noted = _("Noted: {reference} waits no longer.", reference=what)
    elif said["word"] == "stayed":
        noted = _("Noted: {reference} was not sent.", reference=what)
    elif subject.isdigit():
        noted = _("Noted: the bank has sent file {number}.", number=int(subject))
    else:
        noted = _("Noted: {reference} was paid.", reference=what)
    rest = None if whole else _("That leaves out those that had changed since I asked.")
    advice, buttons = (
        (None, ()) if subject.isdigit() else repairs.offer(tx, threads.find(tx, entries[0].thread_id))
    )
    turn.redraw(tx, join([settling.named(entries), noted, rest, advice]), buttons)
    return noted


def _by_hand(tx: Tx, turn: Turn, entry: Entry) -> Text:
    allowed, advice = settling.take_by_hand(tx, entry, turn.sender_id)
    turn.redraw(tx, join([settling.named([entry]), _("Confirmed.") if allowed else advice]))
    if not allowed:
        return advice
    payment, title = entry.payment, transfer_title(entry.payment, entry.reference)
    copies: list[Button] = [
        {"label": _("Copy payee"), "copy": payment["payee"]},
        {"label": _("Copy account"), "copy": payment["account"].removeprefix("account:")},
        {"label": _("Copy amount"), "copy": payment["amount"]},
        {"label": _("Copy title"), "copy": title},
    ]
    if code := payment_qr(payment, entry.reference):
        caption = _("The transfer of {thread}, to scan in your banking app.", thread=entry.reference)
        turn.reply(tx, caption, attachment=outbox.attach(tx, f"{entry.reference}.png", code))
    lines = [
        bold(settling.named([entry])),
        _("Account: {account}", account=spaced(payment["account"])),
        *_for_the_banks_form(payment),
        _("For: {title}", title=title),
        advice,
    ]
    settle = [
        repairs.button("went", entry.reference, "bank"),
        repairs.button("requeue", entry.reference, "bank"),
    ]
    turn.reply(tx, join(lines), buttons=[*outbox.in_rows(copies, 2), settle])
    return _("Confirmed.")


def _for_the_banks_form(payment: Payment) -> list[Text | None]:
    values = fields(payment)
    address = ", ".join(values[name] for name in ADDRESS if name in values)
    is_split = "split" in payment or has_split_title(payment)
    return [
        join([LABELS["bic"], payment["bic"]], ": ") if "bic" in payment else None,
        _("Address: {address}", address=address) if address else None,
        bold(_("Use your bank's form for a split payment.")) if is_split else None,
    ]
