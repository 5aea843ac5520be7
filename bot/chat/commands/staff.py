"""People: /start, /invite, /people and /revoke."""

import re

from bot.chat import menus
from bot.chat.commands import helping, paging
from bot.chat.turn import Turn, number
from bot.engine.core import Tx
from bot.engine.directory import ROLES
from bot.engine.people import roles as staff
from flows.text import Refusal, Text, _, bold, day, join, plain

PAGE = 25


def start(tx: Tx, turn: Turn) -> None:
    if turn.args or not tx.people.roles(turn.sender_id):
        staff.accept(tx, turn.args, turn.sender_id)
        menus.sync(tx, turn.routes.commands, turn.sender_id)
    helping.help(tx, turn, above=_("👋 I pass requests to the people who must approve them."))


def invite(tx: Tx, turn: Turn) -> Text:
    reader = tx.people.reader(turn.sender_id)
    names = {name: role for role, label in ROLES.items() for name in (role, reader.show(label).lower())}
    if not (role := names.get(turn.args.lower())):
        commands = join([f"/invite {role}" for role in ROLES], ", ")
        raise Refusal(_("Say which role the link gives: {commands}", commands=commands))
    link = staff.invitation_link(turn.bot.username, staff.invite(tx, role, turn.sender_id))
    return join(
        [
            _("Whoever opens this link first gets the role {role}. It works for 24 hours.", role=ROLES[role]),
            plain(link),
        ]
    )


def people(tx: Tx, turn: Turn) -> None:
    def line(person_id: int) -> Text:
        roles = tx.people.roles(person_id)
        shown = [
            label
            for role, label in ROLES.items()
            if role in roles and (role != "requester" or len(roles) == 1)
        ]
        groups = tx.people.groups_of(person_id)
        row = tx.people.row(person_id)
        away = row.delegate_id and _(
            "away from {start} until {date}, with {name} standing in",
            name=tx.people.name(row.delegate_id),
            start=day(row.delegate_from) if row.delegate_from else _("now"),
            date=day((row.delegate_until or 0) - 1),
        )
        silent = _("can't be reached") if person_id in tx.people.unreachable else None
        return join(
            [tx.people.name_and_id(person_id), join([*shown, *groups], ", "), away or None, silent], " · "
        )

    _what, page = paging.position(turn)
    everyone = tx.people.everyone()[page * PAGE :]
    text = join([bold(_("People")), *map(line, everyone[:PAGE])])
    paging.show(tx, turn, text, what="", page=page, more=len(everyone) > PAGE)


def revoke(tx: Tx, turn: Turn) -> None:
    # In a hurry, people add a reason, or copy a name with its id.
    ids = re.findall(r"^[0-9]+(?!\S)|(?<=\()[0-9]+(?=\))", turn.args)
    if len(re.findall("[0-9]+", turn.args)) != 1 or not ids or not (person_id := number(ids[0])):
        nobody = _("Nobody was revoked. {command} has the ids.", command=plain("/people"))
        raise Refusal(join([turn.misuse().text, nobody]))
    staff.revoke(tx, person_id, turn.sender_id)
    menus.sync(tx, turn.routes.commands, person_id)
