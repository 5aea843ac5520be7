"""One approver stands in for another."""

from sqlalchemy import select

from bot.engine.core import Tx
from bot.engine.people.roles import announce, update
from bot.store.tables import people
from flows.text import Refusal, _, moment


def delegate(tx: Tx, person_id: int, delegate_id: int, until: float) -> None:
    if delegate_id == person_id or delegate_id not in tx.people.approvers:
        raise Refusal(_("A delegate must be another approver, and {id} is not.", id=delegate_id))
    if until <= tx.now:
        raise Refusal(_("That date has passed."))
    update(tx, person_id, delegate_id=delegate_id, delegate_until=until)
    text = _(
        "👤 {delegate} stands in for {name} until {time}.",
        delegate=tx.people.name_and_id(delegate_id),
        name=tx.people.name_and_id(person_id),
        time=moment(until - 1, "d MMM y, HH:mm"),
    )
    announce(tx, "delegated", text, person_id)


def end_delegation(tx: Tx, person_id: int, actor_id: int | None) -> None:
    update(tx, person_id, delegate_id=None, delegate_until=None)
    text = _("👤 Nobody stands in for {name} any more.", name=tx.people.name_and_id(person_id))
    announce(tx, "delegation_ended", text, actor_id)


def end_lapsed_delegations(tx: Tx) -> None:
    for (person_id,) in tx.rows(select(people.c.id).where(people.c.delegate_until <= tx.now)):
        end_delegation(tx, person_id, None)
