"""Changes to who has which role: invitations, revocation, delegation and reachability."""

import secrets

from sqlalchemy import or_, select

from bot.durations import DAY_S
from bot.engine import intentions, outbox, tokens
from bot.engine.approvals import cards, questions
from bot.engine.core import A_ROLE, Tx
from bot.engine.directory import ROLES
from bot.store import audit
from bot.store.shapes import INTERIM, Role
from bot.store.tables import Invite, drafts, invites, people, threads
from bot.store.tables import outbox as outbox_table
from flows.text import Refusal, Text, _, join, plain

INVITE_LIFE_S = DAY_S
NO_DELEGATE: dict[str, object] = dict.fromkeys(
    ("delegate_id", "delegate_from", "delegate_until", "delegated_by")
)


def update(tx: Tx, person_id: int, **values: object) -> None:
    tx.put(people, {"id": person_id}, **values)
    tx.__dict__.pop("people", None)  # the directory that this transaction has read so far


def announce(tx: Tx, event: str, text: Text, actor_id: int | None) -> None:
    """A role is a key to the company's money, so nobody gains or loses one unseen."""
    audit.record(tx, event, text, actor_id=actor_id)
    outbox.tell(tx, tx.people.admins | tx.people.approvers, text)
    questions.resync(tx, restart=True)


def invite(tx: Tx, role: Role, admin_id: int | None) -> str:
    """Returns the token for a one-time link."""
    token = secrets.token_urlsafe(18)
    expires_at = tx.now + INVITE_LIFE_S
    tx.insert(invites, token_hash=tx.vault.hash(token), role=role, inviter_id=admin_id, expires_at=expires_at)
    audit.record(
        tx, "invited", _("Made an invitation for the role {role}", role=ROLES[role]), actor_id=admin_id
    )
    return token


def invitation_link(bot_name: str, token: str) -> str:
    return f"https://t.me/{bot_name}?start={token}"


def find_invite(tx: Tx, token: str) -> Invite | None:
    found = tx.get(invites, token_hash=tx.vault.hash(token))
    valid = found and found.expires_at > tx.now and found.inviter_id in (None, *tx.people.admins)
    return found if valid else None


def accept(tx: Tx, token: str, person_id: int) -> None:
    if not (found := find_invite(tx, token)):
        raise Refusal(_("That invitation was used or has run out. Ask an admin for a new one."))
    if found.role in tx.people.roles(person_id):
        raise Refusal(
            _("You already have the role {role}. The link is still unused.", role=ROLES[found.role])
        )
    tx.delete(invites, token_hash=found.token_hash)
    roles = sorted({found.role, *tx.people.row(person_id).invited_as})
    # Revocation is kept for the roles in the settings: an invitation gives back its own role only.
    update(tx, person_id, invited_as=roles, privileged=roles != ["requester"])
    inviter = tx.people.name_and_id(found.inviter_id) if found.inviter_id else "signoff init"
    joined = _(
        "👤 {name} now has the role {role}, invited by {inviter}.",
        name=tx.people.name_and_id(person_id),
        role=ROLES[found.role],
        inviter=inviter,
    )
    signs = None
    if found.role == "approver" and (groups := tx.people.groups_of(person_id)):
        signs = _("Groups: {groups}", groups=join(groups, ", "))
    elif found.role == "approver":
        signs = next(filter(None, (flow.caveat_for_approver(tx) for flow in tx.flows.values())), None)
    announce(tx, "joined", join([joined, signs], " "), person_id)


def revoke(tx: Tx, person_id: int, admin_id: int) -> None:
    if not tx.people.roles(person_id):
        raise Refusal(_("Nobody with the id {id} has a role.", id=person_id))
    if tx.people.admins == {person_id}:
        raise Refusal(_("That is the last admin. Invite another one first."))
    nothing = {"invited_as": [], "privileged": False, **NO_DELEGATE}
    update(tx, person_id, revoked=True, revoked_in=audit.head(tx)[0] + 1, **nothing)
    tx.to_review.add(A_ROLE)
    for absent in [*tx.find(people, delegate_id=person_id), *tx.find(people, delegated_by=person_id)]:
        update(tx, absent.id, **NO_DELEGATE)
    tx.delete(invites, inviter_id=person_id)
    tx.delete(drafts, person_id=person_id)
    for parked in tx.find(outbox_table, parked=True, chat_id=person_id):
        intentions.withhold(tx, parked)
    # At once, however many other cards are open: they may be invited again before the next sweep.
    tallies = [questions.tally_of(tx, question) for question in questions.involving(tx, person_id)]
    for thread_id in {tally.thread.id for tally in tallies if tally.thread.requester_id == person_id}:
        questions.warn(tx, thread_id, None)
    for tally in tallies:
        if tally.thread.requester_id != person_id:
            cards.sync(tx, tally, changed=True)
    name, admin = tx.people.name_and_id(person_id), tx.people.name_and_id(admin_id)
    announce(tx, "revoked", _("👤 {admin} revoked every role of {name}.", admin=admin, name=name), admin_id)
    tokens.revoke_with_owner(tx, person_id, admin_id)
    if tx.people.is_configured(person_id):
        named = _(
            "My settings or signoff.toml still name {name}. The revocation outranks them, "
            "and only an invitation lets that person back in.",
            name=name,
        )
        outbox.tell(tx, [admin_id], named)
    unfinished = or_(threads.c.state != "ended", threads.c.ending.in_(INTERIM))
    own = select(threads.c.id).where(threads.c.requester_id == person_id, unfinished)
    if theirs := tx.execute(own.order_by(threads.c.number)).scalars().all():
        still_open = _(
            "⚠️ They have unfinished requests: {threads}. {command} withdraws one.",
            threads=join(theirs, ", "),
            command=plain("/cancel"),
        )
        outbox.tell(tx, [admin_id], still_open)


def note_configuration(tx: Tx) -> None:
    """Roles and policy can also change between two starts."""
    policy = tx.config.model_dump(mode="json", include={"groups"})
    for flow in tx.flows.values():
        policy |= flow.policy(tx)
    roles = tx.settings.model_dump(include={"admin_ids", "approver_ids", "requester_ids"})
    if tx.settings.accountant_ids:  # or an upgrade alone would be announced as a change
        roles["accountant_ids"] = tx.settings.accountant_ids
    configuration = repr(policy | roles)
    if (former := tx.fact("configuration")) == configuration:
        return
    tx.set_fact("configuration", configuration)
    text = _("Roles and policy {id}: {configuration}", id=tx.config.policy_id, configuration=configuration)
    audit.record(tx, "configured", text)
    if former:
        tx.to_review.add(A_ROLE)
        changed = _("⚙️ The roles or the payment policy in my settings have changed.")
        outbox.tell(tx, tx.people.admins | tx.people.approvers, changed, can_wait=True)
        questions.resync(tx, restart=True)
