"""Which handler takes an update, and which role it needs."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from bot.chat import pastes
from bot.chat.commands import (
    basics,
    conversation,
    custom_flows,
    deciding,
    delegating,
    explaining,
    files,
    helping,
    inspecting,
    picturing,
    placing,
    previewing,
    staff,
    travelling,
)
from bot.chat.turn import (
    Command,
    Commands,
    Effect,
    Handler,
    Routes,
    Turn,
    attachment_of,
    split_command,
    text_of,
)
from bot.engine import comments
from bot.engine.core import Flow, Tx
from bot.engine.custom.inputs import takes_file
from bot.engine.decisions import TOO_OLD
from bot.engine.directory import ROLES
from bot.problems import SetupError
from bot.store.shapes import Right, Role
from flows.text import Refusal, Text, _, plain

THREAD = _("THREAD")

OWN_COMMANDS: Commands = {
    "status": Command(basics.status, "anyone", _("See how your requests stand"), _("[THREAD]")),
    "cancel": Command(basics.cancel, "requester", _("Withdraw a request"), THREAD, is_brake=True),
    "language": Command(basics.language, "anyone", _("Choose my language")),
    "help": Command(helping.help, "anyone", _("What I can do"), in_groups=True),
    "start": Command(staff.start, None, _("What I can do")),
    "pending": Command(deciding.pending, "approver", _("What waits for you")),
    "approve": Command(deciding.approve, "approver", _("Approve a request"), THREAD),
    "reject": Command(
        deciding.reject, "approver", _("Reject a request"), _("THREAD [REASON]"), is_brake=True
    ),
    "delegate": Command(
        delegating.delegate,
        "delegator",
        _("Choose who stands in during an absence"),
        _("[USER_ID] [for USER_ID] [from DATE] [until DATE], or off"),
        is_brake=True,
    ),
    "history": Command(inspecting.facts, "accountant", _("Who did what and when"), THREAD),
    "threads": Command(inspecting.threads, "admin", _("List threads"), _("[STATE]")),
    "retry": Command(inspecting.retry, "admin", _("Retry a stuck thread"), THREAD),
    "replay": Command(travelling.travel, "admin", _("Run again from a step"), _("THREAD STEP")),
    "fork": Command(
        travelling.travel,
        "admin",
        _("Change a step's state and run on"),
        _("THREAD STEP KEY=VALUE… [as=NODE]"),
    ),
    "forget": Command(inspecting.forget, "admin", _("Purge an ended thread now"), THREAD),
    "invite": Command(staff.invite, "admin", _("Invite someone, and give them a role"), _("ROLE")),
    "people": Command(staff.people, "admin", _("Who has which role")),
    "revoke": Command(staff.revoke, "admin", _("Take away a person's roles"), _("USER_ID"), is_brake=True),
}

OWN_BUTTONS: dict[str, tuple[Handler, Right]] = {
    "vote": (deciding.tap, "requester"),
    "sure": (deciding.tap, "requester"),
    "typed": (previewing.confirm, "requester"),
    "show": (deciding.show, "requester"),
    "reason": (explaining.ask_reason, "approver"),
    comments.ANSWER: (explaining.ask_answer, "requester"),
    "place": (placing.picked, "requester"),
    "delegate": (delegating.tapped, "delegator"),
    "pending": (deciding.pending, "approver"),
    "forward": (conversation.confirm_forwarded, "requester"),
    "drop": (conversation.drop, "anyone"),
    "file": (files.choose, "anyone"),
    "help": (helping.everything, "anyone"),
    "language": (basics.language, "anyone"),
    "retry": (inspecting.retry, "admin"),
    "status": (basics.status, "anyone"),
    "facts": (inspecting.facts, "accountant"),
    "history": (inspecting.steps, "admin"),
    "graph": (picturing.picture, "admin"),
    "step": (inspecting.step, "admin"),
    "threads": (inspecting.threads, "admin"),
    "travel": (travelling.confirm, "admin"),
    "people": (staff.people, "admin"),
}

OWN_DIALOGUES: dict[str, Callable[[Tx, Turn, Any], Text | None]] = {
    "answer": deciding.typed,
    "reason": explaining.typed_reason,
    "comment": explaining.typed_answer,
    "delegate": delegating.typed,
}

OWN_DAILY: dict[Role, list[Text]] = {
    "approver": [
        _("{pending} shows what waits for you. Tap Approve or Reject on a card.", pending=plain("/pending"))
    ],
    "requester": [_("{status} shows how your requests stand.", status=plain("/status"))],
}


def assemble(flows: Mapping[str, Flow], built_in: Sequence[Routes]) -> Routes:
    """In the order of /help: what starts a thread comes first, and the flows' tools for admins last."""
    theirs = {name: command for routes in built_in for name, command in routes.commands.items()}
    commands = {name: command for name, command in theirs.items() if command.starts_thread}
    for name, flow in flows.items():
        if flow.is_custom and name in theirs | OWN_COMMANDS:
            raise SetupError(f"flows.{name}: /{name} is one of Signoff's own commands. Choose another name")
        if flow.is_custom:
            about = flow.description or _("Start the {flow} flow", flow=plain(name))
            commands[name] = Command(
                custom_flows.start,
                "requester",
                about,
                custom_flows.usage(flow),
                starts_thread=True,
                in_groups=True,
                takes_files=takes_file(flow),
            )
    commands |= {name: command for name, command in theirs.items() if command.role == "requester"}
    everyone = [Routes(OWN_COMMANDS, OWN_BUTTONS, OWN_DIALOGUES, daily=OWN_DAILY), *built_in]
    return Routes(
        commands | OWN_COMMANDS | theirs,
        {name: button for routes in everyone for name, button in routes.buttons.items()},
        {kind: dialogue for routes in everyone for kind, dialogue in routes.dialogues.items()},
        [listener for routes in everyone for listener in routes.listeners],
        [tip for routes in everyone for tip in routes.tips],
        {role: [line for routes in everyone[::-1] for line in routes.daily.get(role, ())] for role in ROLES},
    )


def _say(text: Text, tx: Tx, turn: Turn) -> Text:
    return text


async def _plain_message(turn: Turn) -> Effect:
    turn.args, ids = await pastes.whole(turn, turn.args)

    def effect(tx: Tx) -> Text | None:
        if not turn.replied(tx):
            pastes.remember(tx, turn.sender_id, turn.args, ids)
        return conversation.plain_message(tx, turn)

    return effect


def route(turn: Turn) -> tuple[Handler, Right | None]:
    if tap := turn.update.callback_query:
        turn.name, _colon, turn.args = (tap.data or "").partition(":")
        if turn.name not in turn.routes.buttons or not turn.args.isprintable():
            raise Refusal(TOO_OLD)
        return turn.routes.buttons[turn.name]
    if turn.update.edited_message:
        unchanged = _(
            "I don't act on edits, so everything is unchanged. "
            "Send a new message, and {cancel} any request that it replaces.",
            cancel=plain("/cancel"),
        )
        return partial(_say, unchanged), "anyone"
    turn.name, _addressee, turn.args = split_command(text_of(turn.message))
    if not turn.name and attachment_of(turn.message):
        return partial(custom_flows.talk_or, files.offer), "anyone"
    if not turn.name:
        return partial(custom_flows.talk_or, _plain_message), "requester"
    if not (command := turn.routes.commands.get(turn.name)):
        return partial(
            _say,
            _("I have no command {name}. {help} lists them.", name=f"/{turn.name[:40]}", help=plain("/help")),
        ), "anyone"
    if turn.in_group and not command.in_groups:
        return conversation.private_only, "anyone"
    if turn.forwarded and not command.confirms_forwarded:
        return conversation.forwarded, command.role
    return command.handler, command.role


def require(turn: Turn, role: Right | None, tx: Tx) -> None:
    if role:
        tx.people.require(turn.sender_id, role)
