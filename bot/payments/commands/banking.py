"""The way to the bank and back: pausing, bank files, transfers by hand and statements."""

from functools import partial

from bot.chat.turn import Effect, Turn, number
from bot.engine import outbox, threads
from bot.engine.core import Tx
from bot.engine.processes import BANK
from bot.payments import bank_files, pausing, settling, standing, statements, tables
from bot.payments.tables import BankFile
from bot.store import audit
from bot.store.shapes import Button
from flows.payment import card
from flows.payment.accounts import spaced
from flows.payment.bank.qr import payment_qr, transfer_title
from flows.payment.bank.statements import read_statement
from flows.text import Refusal, Text, _, bold, day, join, plain

EARLIER_FILES = 5


def pause(tx: Tx, turn: Turn) -> None:
    pausing.set_paused(tx, turn.name == "pause", turn.sender_id)


async def bankfile(turn: Turn) -> Effect:
    if turn.args:
        return partial(_earlier_file, turn)
    return partial(_new_file, turn, await bank_files.write_ahead(turn.engine))


def _earlier_file(turn: Turn, tx: Tx) -> None:
    if (wanted := number(turn.args.lstrip("#"))) is None:
        raise turn.misuse()
    if not 0 < wanted < 2**31 or not (earlier := tx.get(tables.bank_files, number=wanted)):
        raise Refusal(_("There is no bank file {number}.", number=wanted))
    audit.record(
        tx, "refetched", _("Fetched bank file {number} again", number=wanted), actor_id=turn.sender_id
    )
    advice = _("This is a copy from {date}. Don't give it to the bank twice.", date=day(earlier.created_at))
    _send_file(tx, turn, earlier, advice)


def _new_file(turn: Turn, ahead: bank_files.Plan | None, tx: Tx) -> None:
    if made := bank_files.make(tx, ahead, turn.sender_id):
        advice = _("Upload it to your bank, once. A statement then settles its payments.")
        left = bank_files.waiting(tx)
        more = _("Left for the next {command}: {count}", command=plain("/bankfile"), count=left)
        return _send_file(tx, turn, made, join([advice, more if left else None]))
    again: list[list[Button]] = [
        [
            {
                "label": _("File {number} again ({date})", number=file.number, date=day(file.created_at)),
                "action": f"bankfile:{file.number}",
            }
        ]
        for file in bank_files.latest(tx, EARLIER_FILES)
    ]
    return turn.reply(tx, _("Nothing is waiting for the bank."), buttons=again)


def _send_file(tx: Tx, turn: Turn, file: BankFile, advice: Text) -> None:
    caption = join([bold(_("Bank file {number}", number=file.number)), file.summary, advice])
    sent: Button = {"label": _("✅ The bank has sent them all"), "action": f"filepaid:{file.number}"}
    turn.reply(tx, caption, attachment={"stored": file.file_id}, buttons=[[sent]])


async def file_paid(turn: Turn) -> Effect:
    digits, _colon, sure = turn.args.partition(":")
    file_number = min(abs(number(digits) or 0), 2**31 - 1)
    if not sure:  # the button lies under the file, and requesters can't be untold
        ask = _(
            "Has the bank sent every payment in file {number}? Their requesters will be told.",
            number=file_number,
        )
        confirm: Button = {"label": _("✅ Confirm"), "action": f"filepaid:{file_number}:sure"}
        return lambda tx: turn.reply(tx, ask, buttons=[[confirm]])
    while await turn.engine.write(lambda tx: settling.mark_file_paid(tx, file_number, turn.sender_id)):
        pass
    return lambda tx: turn.redraw(tx, _("Noted: the bank has sent file {number}.", number=file_number))


def by_hand(tx: Tx, turn: Turn) -> None:
    entry = settling.take_by_hand(tx, threads.find(tx, turn.args), turn.sender_id)
    payment, title = entry.payment, transfer_title(entry.payment, entry.reference)
    account = payment["account"].removeprefix("account:")
    copies: list[Button] = [
        {"label": _("Copy payee"), "copy": payment["payee"]},
        {"label": _("Copy account"), "copy": account},
        {"label": _("Copy amount"), "copy": payment["amount"]},
        {"label": _("Copy title"), "copy": title},
    ]
    paid: Button = {"label": _("✅ Mark paid"), "action": f"went:{entry.reference}:bank", "style": "success"}
    if code := payment_qr(payment, entry.reference):
        qr = outbox.attach(tx, f"{entry.reference}.png", code)
        turn.reply(
            tx,
            _("The transfer of {thread}, to scan in your banking app.", thread=entry.reference),
            attachment=qr,
        )
    lines = [
        bold(join([card.payment_title(payment), entry.reference], " · ")),
        _("Account: {account}", account=spaced(payment["account"])),
        _("For: {title}", title=title),
        _("It has left the queue, and will be in no bank file. Make the transfer once."),
    ]
    turn.reply(tx, join(lines), buttons=[*outbox.in_rows(copies, 2), [paid]])


def settle(tx: Tx, turn: Turn) -> Text:
    reference, _colon, at_bank = turn.args.partition(":")
    if turn.name == "went":
        thread = settling.mark_paid(tx, reference, turn.sender_id, at_bank=bool(at_bank))
        noted = _("Noted: {reference} was paid.", reference=reference)
    else:
        thread = settling.mark_not_sent(tx, reference, turn.sender_id, at_bank=bool(at_bank))
        noted = _("Noted: {reference} was not sent.", reference=reference)
    advice, buttons = standing.repairs(tx, threads.find(tx, thread.id))
    turn.redraw(tx, join([thread.title, noted, advice]), buttons)
    return noted


async def statement(turn: Turn) -> Effect:
    if not (message := turn.with_file) or not message.document:
        raise Refusal(_("Send a camt.053 or MT940 file from your bank, with this command as its caption."))
    data = await turn.download(message.document)
    entries = await turn.engine.processes.run(read_statement, data, lane=BANK, sender_id=turn.sender_id)

    findings = await statements.reconcile(turn.engine, entries, turn.sender_id)
    text, sheet = await turn.engine.read(
        lambda tx: statements.report(findings, tx.people.reader(turn.sender_id))
    )

    def answer(tx: Tx) -> None:
        if any(finding.kind in ("matched", "returned") for finding in findings):
            read = _("Read a statement. {summary}", summary=statements.summary(findings))
            audit.record(tx, "statement", read, actor_id=turn.sender_id)
        turn.reply(tx, text)
        if sheet:
            details = outbox.attach(tx, "statement.csv", sheet)
            turn.reply(tx, _("All the entries that need a look"), attachment=details)

    return answer
