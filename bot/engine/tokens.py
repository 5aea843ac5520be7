"""Tokens, with which programs start threads. Only a keyed hash of each is stored."""

import re
import secrets
from collections.abc import Sequence

from sqlalchemy import or_, select

from bot.engine import outbox
from bot.engine.approvals import questions
from bot.engine.core import A_ROLE, Flow, Tx
from bot.store import audit
from bot.store.shapes import INTERIM
from bot.store.tables import Token, threads, tokens
from flows.text import Refusal, Text, _, join, plain

PREFIX = "signoff_"  # so that a scanner of secrets can know one
NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,39}")
LISTED = 20


class BadToken(Refusal):
    def __init__(self) -> None:
        super().__init__(plain("The token is unknown or was revoked. `signoff token create` makes one."))


class NotAllowed(Refusal):
    """A good token, used for what it may not do."""


def unrevoked(tx: Tx) -> list[Token]:
    return tx.select(tokens, select(tokens).where(tokens.c.revoked_at.is_(None)).order_by(tokens.c.id))


def works(tx: Tx, token: Token) -> bool:
    """An owner can also lose their role by a change to the settings, which revokes nothing."""
    return not token.revoked_at and (not token.owner_id or "requester" in tx.people.rights(token.owner_id))


def _working(tx: Tx, token: Token | None) -> Token:
    if not token or not works(tx, token):
        raise BadToken
    return token


def authenticate(tx: Tx, secret: str) -> Token:
    return _working(tx, tx.get(tokens, secret_hash=tx.vault.hash("token", secret)))


def recheck(tx: Tx, token: Token) -> None:
    """It may have been revoked since the call began."""
    _working(tx, tx.get(tokens, id=token.id))


def _startable(tx: Tx, name: str, owner_id: int | None) -> Flow:
    if not (flow := tx.flows.get(name)):
        raise Refusal(plain(f"There is no flow {name[:40]!r}. The flows are: {', '.join(tx.flows)}."))
    if flow.closed_to_programs:
        raise NotAllowed(flow.closed_to_programs)
    if flow.needs_a_person and not owner_id:
        raise NotAllowed(plain(f"{name} needs a token with an owner. Make one with --owner USER_ID."))
    return flow


def flow_for(tx: Tx, token: Token, name: str) -> Flow:
    if name not in token.flows:
        raise NotAllowed(plain(f"This token may start only: {', '.join(token.flows)}."))
    return _startable(tx, name, token.owner_id)


def create(tx: Tx, name: str, flows: Sequence[str], owner_id: int | None) -> str:
    """Returns the token itself, which can't be found out later."""
    if not NAME.fullmatch(name):
        raise Refusal(
            plain("A token's name is up to 40 small letters, digits, dots, dashes and underscores.")
        )
    if any(token.name == name for token in unrevoked(tx)):
        raise Refusal(plain(f"There is a token {name} already. Revoke it first, or choose another name."))
    if owner_id is not None and "requester" not in tx.people.rights(owner_id):
        raise Refusal(plain(f"Nobody with the id {owner_id} may request anything. /people lists the ids."))
    if not flows:
        raise Refusal(plain(f"Name the flows that it may start, from: {', '.join(tx.flows)}."))
    allowed = [_startable(tx, flow, owner_id).name for flow in dict.fromkeys(flows)]
    secret = PREFIX + secrets.token_urlsafe(32)
    secret_hash = tx.vault.hash("token", secret)
    tx.insert(tokens, secret_hash=secret_hash, name=name, flows=allowed, owner_id=owner_id, created_at=tx.now)
    made = _("🔑 The new token {token} lets a program start: {flows}.", token=name, flows=join(allowed, ", "))
    owner = (
        _("It requests in the name of {name}.", name=tx.people.name_and_id(owner_id)) if owner_id else None
    )
    audit.record(tx, "token_created", join([made, owner], " "))
    undo = _("If that is wrong, run on the server: {command}", command=f"signoff token revoke {name}")
    outbox.tell(tx, _concerned(tx, owner_id), join([made, owner, undo], " "))
    return secret


def _concerned(tx: Tx, owner_id: int | None) -> set[int]:
    return tx.people.admins | ({owner_id} if owner_id else set())


def _end(tx: Tx, token: Token, by: int | None = None, **columns: object) -> Text:
    tx.update(tokens, {"id": token.id}, revoked_at=tx.now, **columns)
    tx.wake("callers")
    revoked = _("🔑 The token {token} is revoked.", token=token.name)
    audit.record(tx, "token_revoked", revoked, actor_id=by)
    return revoked


def revoke(tx: Tx, name: str) -> list[str]:
    """It may have been stolen, so it counts as a revoked requester. Returns its unfinished threads."""
    if not (token := next((token for token in unrevoked(tx) if token.name == name), None)):
        raise Refusal(plain(f"There is no token {name[:40]!r}. `signoff token list` shows them."))
    revoked = _end(tx, token, revoked_in=audit.head(tx)[0] + 1)
    tx.to_review.add(A_ROLE)
    unfinished = or_(threads.c.state != "ended", threads.c.ending.in_(INTERIM))
    own = select(threads.c.id).where(threads.c.token_id == token.id, unfinished).order_by(threads.c.number)
    thread_ids = [*tx.execute(own).scalars()]
    for thread_id in thread_ids:
        questions.warn(tx, thread_id, None)
    more = _("and {count} more", count=len(thread_ids) - LISTED) if thread_ids[LISTED:] else None
    still_open = _(
        "⚠️ It has unfinished requests: {threads}. {command} withdraws one.",
        threads=join([join(thread_ids[:LISTED], ", "), more], " "),
        command=plain("/cancel"),
    )
    outbox.tell(tx, _concerned(tx, token.owner_id), join([revoked, still_open if thread_ids else None]))
    return thread_ids


def revoke_with_owner(tx: Tx, owner_id: int, admin_id: int) -> None:
    """For good: a new invitation brings none back. The owner's own revocation deals with their threads."""
    for token in unrevoked(tx):
        if token.owner_id == owner_id:
            outbox.tell(tx, tx.people.admins, _end(tx, token, admin_id))


def revoke_restored(tx: Tx) -> list[str]:
    """Any token in a backup may have been revoked since. Returns their names."""
    for token in (restored := unrevoked(tx)):
        _end(tx, token)
    return [token.name for token in restored]
