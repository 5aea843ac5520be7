"""The provider's later word on a payment that we have called it about."""

from typing import Literal, NamedTuple

from bot.engine import outbox
from bot.engine.core import Tx
from bot.payments import moves, settling, standing
from bot.payments.moves import Cause
from bot.payments.tables import callbacks, payments
from bot.store import audit, tables
from flows.payment import card
from flows.payment.ledger import STATES, UNSURE, Entry
from flows.text import _, bold, join

type Outcome = Literal["paid", "declined"]
type Verdict = Literal["agreed", "contradicted", "too early", "no such payment", "id reused"]


class Word(NamedTuple):
    message_id: str
    reference: str
    outcome: Outcome
    reason: str | None


def hear(tx: Tx, word: Word, provider: str) -> Verdict:
    """A message has its effect once. Its signature leaves the reference out, so its id is tied to one."""
    id_hash = tx.vault.hash("callback", word.message_id)
    for seen in tx.find(callbacks, id_hash=id_hash):
        if seen.reference != word.reference:
            return "id reused"
    if not (entry := tx.get(payments, reference=word.reference)):
        return "no such payment"
    if earlier := tx.get(callbacks, id_hash=id_hash, outcome=word.outcome):
        return "contradicted" if earlier.refused and entry.state != word.outcome else "agreed"
    in_call = entry.state == "unknown" and tx.one(tables.threads, id=entry.thread_id).claim is not None
    if in_call and word.outcome == "declined":
        return "too early"  # the call's own answer may yet say that the money has left
    is_open = entry.provider == provider and entry.state in ("accepted", *UNSURE)
    debited = entry.debited or entry.net_debits > 0  # a statement outranks the provider
    refused = entry.state != word.outcome and (not is_open or (debited and word.outcome == "declined"))
    if refused and not tx.get(callbacks, reference=entry.reference, outcome=word.outcome, refused=True):
        _alert(tx, entry, word, provider)
    elif is_open and not refused:
        _settle(tx, entry, word)
    tx.insert(callbacks, id_hash=id_hash, outcome=word.outcome, reference=entry.reference, refused=refused)
    return "contradicted" if refused else "agreed"


def _settle(tx: Tx, entry: Entry, word: Word) -> None:
    note = word.reason if word.outcome == "declined" else None
    cause = Cause("settled", how=_("on the provider's word"))
    moves.move(tx, [entry], word.outcome, cause, held=False, on_word=False, note=note)
    if word.outcome == "declined":
        heading = _("⛔ The provider declined {reference}", reference=entry.reference)
        alarm = join([bold(heading), card.payment_title(entry.payment), note])
        outbox.tell(tx, tx.people.admins - {entry.requester_id}, alarm, thread_id=entry.thread_id)
    standing.carry_on(tx, [entry])


def _alert(tx: Tx, entry: Entry, word: Word, provider: str) -> None:
    """The books stay as they are until an admin has found out which is right."""
    why = _(
        "The provider says of {reference}: {outcome}. My books say: {state}. Check with the provider.",
        reference=entry.reference,
        outcome=STATES[word.outcome],
        state=STATES[entry.state],
    )
    audit.record(tx, "contradicted", why, thread_id=entry.thread_id)
    if entry.provider == provider and entry.state == "declined":
        moves.change(tx, [entry], held=True)  # or a replay could pay it a second time
    elif entry.provider == provider and entry.state == "paid":
        moves.change(tx, [entry], on_word=True)  # which lets an admin correct it
    settling.ask_admins(tx, entry.thread_id, _("⚠️ The provider contradicts my books"), why)
