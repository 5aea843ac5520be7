"""/replay and /fork: first what would happen, then a Confirm button."""

from bot.chat import drafts
from bot.chat.turn import Effect, Turn, number
from bot.engine import threads
from bot.engine.core import Tx
from bot.engine.travel import plans as time_travel
from bot.store.shapes import Plan
from flows.text import Text, _, bold, join


async def _preview(turn: Turn, plan: Plan) -> Text:
    differences = plan["differences"]
    if private := {key: differences[key] for key in plan["private"]}:
        # Or a fork would read out what /history hides. What the admin typed is shown as it is.
        for key, (old, new) in (await turn.engine.masker.data(private)).items():
            typed = plan["changes"][key]
            differences = differences | {key: [old, typed if typed == private[key][1] else new]}
    return join(
        [
            bold(join([plan["what"], plan["thread_id"]], " · ")),
            time_travel.listed(differences),
            time_travel.may_run(plan),
            time_travel.caveat(plan),
        ]
    )


async def travel(turn: Turn) -> Effect:
    name, step, assignments = turn.words(2)
    if (step_number := number(step)) is None or bool(assignments) != (turn.name == "fork"):
        raise turn.misuse()
    plan = await time_travel.plan(turn.engine, name, step_number, assignments)
    preview = await _preview(turn, plan)

    def ask(tx: Tx) -> None:
        draft = {"plan": plan, "preview": preview}
        token = drafts.save(tx, turn.sender_id, "travel", draft, thread_id=plan["thread_id"])
        guard = _("Its approvers must agree first.") if plan["guards"] else None
        thread = threads.find(tx, plan["thread_id"])
        ending = _("Open cards will be withdrawn, and you won't be able to decide on this thread.")
        if thread.requester_id == turn.sender_id and tx.flows[thread.flow].self_approve:
            ending = _("Open cards will be withdrawn.")
        turn.reply(tx, join([preview, guard, ending]), buttons=drafts.confirm_buttons("travel", token))

    return ask


def confirm(tx: Tx, turn: Turn) -> Text:
    draft = drafts.take(tx, turn.sender_id, turn.args, "travel")
    started = time_travel.confirm(tx, draft["plan"], turn.sender_id)
    turn.redraw(tx, join([draft["preview"], started]))
    return started
