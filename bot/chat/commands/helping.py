"""/help: what this person does daily, with every command behind a button."""

from bot.chat.turn import Turn
from bot.engine.core import Tx
from bot.store.shapes import Button, Right, Role
from flows.text import Text, _, bold, join, plain

LEADING: tuple[Role, ...] = ("approver", "admin", "accountant", "requester")
FLOWS_SHOWN = 3
SECTIONS: dict[Right, Text] = {
    "requester": _("Requests"),
    "anyone": _("General"),
    "approver": _("Approving"),
    "delegator": _("Absences"),
    "accountant": _("Books"),
    "admin": _("Administration"),
}


def _line(turn: Turn, name: str) -> Text:
    command = turn.routes.commands[name]
    return join([join([plain(f"/{name}"), command.usage], " "), command.about], " — ")


def help(tx: Tx, turn: Turn, above: Text | None = None) -> None:
    if turn.in_group:
        lines = [_line(turn, name) for name, command in turn.routes.commands.items() if command.in_groups]
        return turn.reply_in_group(tx, join([*lines, _("Everything else works in our private chat.")]))
    held = tx.people.roles(turn.sender_id)
    daily = {role: [*turn.routes.daily.get(role, ())] for role in LEADING if role in held}
    if "requester" in daily:
        custom = [name for name, flow in tx.flows.items() if flow.is_custom]
        daily["requester"] += [_line(turn, name) for name in custom[:FLOWS_SHOWN]]
    more: Button = {"label": _("All commands"), "action": "help:all"}
    return turn.reply(tx, join([above, *map(join, filter(None, daily.values()))], "\n\n"), buttons=[[more]])


def everything(tx: Tx, turn: Turn) -> None:
    rights, commands = tx.people.rights(turn.sender_id), turn.routes.commands.items()
    first, *others = (
        join([bold(heading), *(_line(turn, name) for name, command in commands if command.role == right)])
        for right, heading in SECTIONS.items()
        if right in rights
    )
    tips = join(turn.routes.tips) if "requester" in rights else None
    turn.redraw(tx, join([first, tips, *others], "\n\n"))
