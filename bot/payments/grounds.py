"""Whether the approvals or the policy that let a payment go still stand. Nothing here writes."""

from collections.abc import Sequence

from sqlalchemy import bindparam, select

from bot.engine import requesters
from bot.engine.core import Tx
from bot.payments.moves import chunks
from bot.payments.tables import payees, payments
from bot.store import audit
from bot.store.tables import Thread, tokens
from flows.payment.ledger import HANDED_OVER, Entry, Grounds, Payee
from flows.text import Text, _

_FILINGS = select(payees).where(payees.c.payee_hash.in_(bindparam("hashes", expanding=True)))


def given_now(tx: Tx, thread: Thread, signers: Sequence[int] = ()) -> Grounds:
    given: Grounds = {
        "since": audit.head(tx)[0],
        "requester_id": thread.requester_id,
        "had_role": bool(tx.people.roles(thread.requester_id)),
        "signers": [*signers],
    }
    return given | {"token_id": thread.token_id} if thread.token_id else given


def why_gone(tx: Tx, entries: Sequence[Entry], *, restoring: bool = False) -> dict[str, Text]:
    """By reference, for those that have lost their grounds. `restoring` is as after `register.restore`."""
    filings = {
        (filing.payee_hash, filing.since): filing
        for chunk in chunks([*{entry.payee_hash for entry in entries}])
        for filing in tx.select(payees, _FILINGS, hashes=chunk)
    }
    for key in {(e.payee_hash, e.filing or 0) for e in entries if restoring and e.registers} & filings.keys():
        filings[key] = filings[key]._replace(taken_back=False)
    reasons = {e.reference: _why(tx, e, filings.get((e.payee_hash, e.filing or 0))) for e in entries}
    return {reference: why for reference, why in reasons.items() if why}


def _why(tx: Tx, entry: Entry, filing: Payee | None) -> Text | None:
    if entry.withdrawn:
        return _("It was withdrawn")
    if not entry.grounds:
        return _("Nobody has approved this payment as it now stands")
    if (
        why := entry.grounds.get("lost")
        or _signer_gone(tx, entry.grounds)
        or _requester_gone(tx, entry.grounds)
    ):
        return why
    if not filing:
        return _("Its account was removed from the register")
    if filing.taken_back:
        return _("Its account was on file by {other}, whose approval no longer holds", other=filing.thread_id)
    if filing.retired:
        return _("Its payee's bank account has changed")
    return _filing_gone(tx, filing, unasked=entry.automatic)


def distrust(tx: Tx, filing: Payee) -> Text | None:
    """Why a new request to the account on file needs a person."""
    if filing.retired:
        return _("Another account was once approved in place of this one. Check which is right")
    return _filing_gone(tx, filing, unasked=True)


def _filing_gone(tx: Tx, filing: Payee, *, unasked: bool) -> Text | None:
    """Until its own money has left, a filing stands and falls with its payment.

    After that, a revoked signer still can't be the only one who ever looked at the account.
    """
    signer = _signer_gone(tx, filing.grounds)
    if not (why := signer or _requester_gone(tx, filing.grounds)):
        return None
    own = (
        payments.c.thread_id == filing.thread_id,
        payments.c.payee_hash == filing.payee_hash,
        payments.c.filing == filing.since,
    )
    if (signer and unasked) or not tx.count(*own, payments.c.state.in_([*HANDED_OVER, "paid", "returned"])):
        return _("This account was put on file by {other}. {why}", other=filing.thread_id, why=why)
    return None


def _signer_gone(tx: Tx, grounds: Grounds) -> Text | None:
    for signer in grounds["signers"]:
        if tx.people.row(signer).revoked_in > grounds["since"]:
            return _("{name}, who approved it, was revoked", name=tx.people.name(signer))
        if signer not in tx.people.approvers:
            return _("{name}, who approved it, is no longer an approver", name=tx.people.name(signer))
    return None


def _requester_gone(tx: Tx, grounds: Grounds) -> Text | None:
    requester = tx.people.row(grounds["requester_id"])
    if requester.revoked_in > grounds["since"] or (grounds["had_role"] and not tx.people.roles(requester.id)):
        return _("{name}, who requested it, was revoked", name=tx.people.name(requester.id))
    if (
        "token_id" in grounds
        and (token := tx.one(tokens, id=grounds["token_id"])).revoked_in > grounds["since"]
    ):
        return requesters.token_revoked(token)
    return None
