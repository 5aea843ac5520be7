"""Who is behind a thread: a person, a program with a person's token, or a program alone."""

from bot.engine.core import Tx
from bot.store.tables import Thread, Token, tokens
from flows.text import Part, Text, _

NOBODY = 0  # the requester's id where a token has no owner. It has no role, so it is sent nothing.


def token_of(tx: Tx, thread: Thread) -> Token | None:
    return tx.one(tokens, id=thread.token_id) if thread.token_id else None


def name(tx: Tx, thread: Thread) -> Part:
    if not (token := token_of(tx, thread)):
        return tx.people.name(thread.requester_id)
    program = _("a program with the token {token}", token=token.name)
    if not token.owner_id:
        return program
    return _("{program}, for {name}", program=program, name=tx.people.name(token.owner_id))


def why_gone(tx: Tx, thread: Thread) -> Text | None:
    """Why nobody may stand behind the request any more."""
    if thread.requester_id != NOBODY and not tx.people.roles(thread.requester_id):
        return _("Its requester no longer has a role here")
    token = token_of(tx, thread)
    return token_revoked(token) if token and token.revoked_at else None


def token_revoked(token: Token) -> Text:
    return _("The token {token}, with which it was requested, was revoked", token=token.name)
