"""One approver stands in for another."""

from sqlalchemy import select

from bot.engine import outbox
from bot.engine.core import Tx
from bot.engine.people.roles import NO_DELEGATE, announce, update
from bot.store.tables import Person, people
from flows.text import Refusal, Text, _, join, moment

TIME = "d MMM y, HH:mm"


def check(tx: Tx, absent_id: int, delegate_id: int | None, actor_id: int) -> None:
    tx.people.require(actor_id, "approver" if actor_id == absent_id else "admin")
    if absent_id not in tx.people.approvers:
        raise Refusal(_("Only an approver can have a delegate, and {id} is not one.", id=absent_id))
    if delegate_id is None:
        return
    if delegate_id == absent_id or delegate_id not in tx.people.approvers:
        raise Refusal(_("A delegate must be another approver, and {id} is not.", id=delegate_id))
    if delegate_id == actor_id:
        name = tx.people.name(absent_id)
        raise Refusal(_("You can't give yourself a signature. {name} or another admin can.", name=name))


def delegate(tx: Tx, absent_id: int, delegate_id: int, start: float, until: float, actor_id: int) -> None:
    check(tx, absent_id, delegate_id, actor_id)
    if until <= tx.now:
        raise Refusal(_("That date has passed."))
    if until <= start:
        raise Refusal(_("Its last day can't come before its first."))
    replaces = _("This replaces the earlier delegation.") if tx.people.row(absent_id).delegate_id else None
    update(
        tx,
        absent_id,
        delegate_id=delegate_id,
        delegate_from=start if start > tx.now else None,
        delegate_until=until,
        delegated_by=None if actor_id == absent_id else actor_id,
    )
    announce(tx, "delegated", join([described(tx, tx.people.row(absent_id)), replaces], " "), actor_id)
    if actor_id != absent_id:
        undo = _("If you don't want that delegate, send {command}.", command="/delegate off")
        outbox.tell(tx, [absent_id], undo)


def described(tx: Tx, absent: Person) -> Text:
    terms = {
        "delegate": tx.people.name_and_id(absent.delegate_id or 0),
        "name": tx.people.name_and_id(absent.id),
        "time": moment((absent.delegate_until or 0) - 1, TIME),
    }
    text = _("👤 {delegate} stands in for {name} until {time}.", **terms)
    if absent.delegate_from:
        start = moment(absent.delegate_from, TIME)
        text = _("👤 {delegate} will stand in for {name} from {start} until {time}.", start=start, **terms)
    return join([text, set_by(tx, absent)], " ")


def set_by(tx: Tx, absent: Person) -> Text | None:
    admin_id = absent.delegated_by
    return _("Set by the admin {admin}.", admin=tx.people.name_and_id(admin_id)) if admin_id else None


def end(tx: Tx, absent_id: int, actor_id: int | None) -> None:
    name = tx.people.name_and_id(absent_id)
    if not tx.people.row(absent_id).delegate_id:
        raise Refusal(_("Nobody stands in for {name}.", name=name))
    update(tx, absent_id, **NO_DELEGATE)
    by = None
    if actor_id and actor_id != absent_id:
        by = _("Set by the admin {admin}.", admin=tx.people.name_and_id(actor_id))
    text = _("👤 Nobody stands in for {name} any more.", name=name)
    announce(tx, "delegation_ended", join([text, by], " "), actor_id)


def follow_the_clock(tx: Tx) -> None:
    """A delegation that starts later counts only from this announcement."""
    for absent in tx.select(people, select(people).where(people.c.delegate_until <= tx.now)):
        end(tx, absent.id, None)
    for absent in tx.select(people, select(people).where(people.c.delegate_from <= tx.now)):
        update(tx, absent.id, delegate_from=None)
        announce(tx, "delegated", described(tx, tx.people.row(absent.id)), None)
