"""A thread's life as its people see it: started, woken, stopped and ended."""

import re
import secrets
from functools import partial

from bot.engine import outbox, requesters, results
from bot.engine.approvals import questions
from bot.engine.approvals.cards import headline
from bot.engine.core import Completion, Flow, Request, Tx
from bot.store import tables
from bot.store.shapes import INTERIM, Button, Ending, Origin, ThreadState, Travel
from bot.store.tables import Thread, threads
from flows.text import Part, Reader, Refusal, Text, _, bold, join, plain

STATES: dict[ThreadState, Text] = {
    "running": _("running"),
    "waiting": _("waiting"),
    "retrying": _("retrying"),
    "stuck": _("stuck"),
    "ended": _("ended"),
}
ENDINGS: dict[Ending, Text] = {
    "paid": _("✅ paid"),
    "queued": _("🏦 queued for the bank"),
    "scheduled": _("🗓 scheduled"),
    "done": _("✅ done"),
    "rejected": _("❌ rejected"),
    "declined": _("⛔ declined"),
    "cancelled": _("🚫 cancelled"),
    "expired": _("⌛ expired"),
}
FROM_THE_START = "__start__"  # as a position: the graph gets its input again
NAME = re.compile(r"(?:(\w+)-|#)?([0-9]{1,15})[.,:]*")
ENDING_WORD = re.compile(rf"\b({'|'.join(ENDINGS)})\b")


def find(tx: Tx, name: str) -> Thread:
    """Takes `pay-12`, `PAY-12`, `#12` and `12`."""
    match = NAME.fullmatch(name.lower())
    thread = tx.get(threads, number=int(match[2])) if match else None
    if not match or not thread or (match[1] and thread.id != f"{match[1]}-{match[2]}"):
        raise unknown(name)
    return thread


def unknown(name: str) -> Refusal:
    return Refusal(
        _("I know no thread {name}. {command} lists yours.", name=name[:40], command=plain("/status"))
    )


def standing(thread: Thread) -> Text:
    if thread.ending and thread.state == "ended":
        return ENDINGS[thread.ending]
    return _("stopping") if thread.stop and thread.state == "running" else STATES[thread.state]


def start(
    tx: Tx, flow: Flow, requester_id: int, origin: Origin, request: Request, token_id: int | None = None
) -> Thread:
    if requester_id != requesters.NOBODY or not token_id:
        tx.people.require(requester_id, "requester")
    sender = f"token {token_id}" if token_id else requester_id
    input_hash = request.input_hash and tx.vault.hash("document", sender, request.input_hash)
    if input_hash and (live := tx.get(threads, input_hash=input_hash)):
        again = _(
            "You already sent that. It is {thread}, which is {state}.", thread=live.id, state=standing(live)
        )
        raise Refusal(again)
    tx.set_fact("last_thread", number := tx.fact("last_thread", 0) + 1)
    thread_id, title = f"{flow.prefix or flow.name}-{number}", request.title
    tx.insert(
        threads,
        id=thread_id,
        number=number,
        flow=flow.name,
        requester_id=requester_id,
        token_id=token_id,
        origin=origin,
        title=title,
        input=request.input,
        input_hash=input_hash,
        seed=secrets.token_hex(16),
        state="running",
        due_at=0,
        created_at=tx.now,
    )
    tx.wake("runner")
    thread = tx.one(threads, id=thread_id)
    request.store(tx, thread)
    program = _("From: {name}", name=requesters.name(tx, thread)) if token_id else None
    requested = _("Requested by {name}", name=requesters.name(tx, thread)) if token_id else _("Requested")
    questions.note(tx, thread, "requested", requested, by=requester_id or None, words=title)
    received = _("📨 Received {thread}", thread=thread_id)
    # A payee such as "Paid Media" mustn't read like the end.
    about = [part for part in (title, request.receipt, program) if part and not _ending_words(part)]
    outbox.tell(tx, [requester_id], join([received, *about]), thread_id=thread_id)
    _tell_group(tx, thread, received)
    return thread


def _tell_group(tx: Tx, thread: Thread, text: Text) -> None:
    origin = thread.origin
    if origin["chat_id"] != thread.requester_id:
        request = origin["message_ids"][0]
        outbox.send(
            tx,
            origin["chat_id"],
            text,
            thread_id=thread.id,
            topic=origin["topic"],
            reply_to=request,
            language=tx.people.language(thread.requester_id),
        )


def wake(tx: Tx, thread: Thread, **changes: object) -> None:
    """Makes it due. If it is being advanced right now, it gets another turn after this one."""
    tx.update(threads, {"id": thread.id}, state="running", due_at=0, **changes)
    tx.wake("runner")


def restart(tx: Tx, thread: Thread, **changes: object) -> None:
    """Runs its graph again from the first node, even if it had ended. Its history stays."""
    live = {"ending": None, "ended_at": None, "purged": False, "note": None, "attempts": 0}
    wake(tx, thread, position=FROM_THE_START, at_rest=False, **live, **changes)


def retry_button(thread: Thread) -> Button:
    return {"label": _("🔁 Retry {thread}", thread=thread.id), "action": f"retry:{thread.id}"}


def retry(tx: Tx, thread: Thread, admin_id: int) -> Text:
    tx.people.require(admin_id, "admin")
    if thread.state not in ("stuck", "retrying"):
        raise Refusal(_("{thread} needs no retry: it is {state}.", thread=thread.id, state=standing(thread)))
    questions.note(tx, thread, "retried", _("Asked for a retry"), by=admin_id)
    wake(tx, thread, attempts=0)
    return _("Retrying {thread}.", thread=thread.id)


def cancel(tx: Tx, thread: Thread, person_id: int, program: Part | None = None) -> Text | None:
    """Returns what to tell the person, unless the completion message says it.

    `program` names the program that asks in the person's name.
    """
    if person_id != thread.requester_id and person_id not in tx.people.admins:
        raise Refusal(_("Only its requester or an admin can withdraw {thread}.", thread=thread.id))
    name, by = program or tx.people.name(person_id), person_id or None
    details, outcome = _("Withdrawn by {name}.", name=name), _("🚫 Cancelled by {name}", name=name)
    if thread.state == "ended" and thread.ending not in INTERIM:
        raise Refusal(_("{thread} has already ended: {state}.", thread=thread.id, state=standing(thread)))
    if too_late := stop(tx, thread, "cancelled", details, outcome, by=by):
        questions.note(tx, thread, "withdrawn", _("Asked to stop it, after it had begun"), by=by)
        return too_late
    if thread.claim is not None:
        return _("{thread} is in the middle of a step, and no other will follow.", thread=thread.id)
    if person_id == thread.requester_id:
        return None
    return join([thread.id, standing(tx.one(threads, id=thread.id))], " ")


def stop(
    tx: Tx, thread: Thread, ending: Ending, details: Text, outcome: Text, by: int | None = None
) -> Text | None:
    """Cuts a thread short, or says why it is too late.

    `details` are for its requester, and `outcome` for its open cards.
    """
    flow = tx.flows.get(thread.flow)
    questions.void_all(tx, thread, outcome)
    if flow and (too_late := flow.stop(tx, thread, ending)):
        return too_late
    on_record = flow and flow.on_record  # its own records say what was done, and a replay has changed them
    if thread.claim is not None:
        stop = thread.stop or {"ending": ending, "details": details, "outcome": outcome, "by": by}
        tx.update(threads, {"id": thread.id}, stop=stop)
    elif thread.travel and not on_record:
        _drop_travel(tx, thread, thread.travel, outcome)
    else:
        if _may_have_acted(tx, thread, flow):
            details = join([details, _("It stopped part-way: a step that had begun may have taken effect.")])
        end(tx, thread, Completion(ending, details), by=by)
    return None


def _may_have_acted(tx: Tx, thread: Thread, flow: Flow | None) -> bool:
    """In this turn: the earlier ones of a conversation have had their own endings."""
    asked = tx.find(tables.questions, thread_id=thread.id)
    if flow and not flow.is_custom:
        return not flow.on_record and any(question.state == "approved" for question in asked)
    if thread.state != "waiting" or thread.branch > thread.turn:
        return True
    return any(
        question.state == "approved"
        or (question.state == "answered" and not question.prompt.get("requester_answers"))
        for question in asked
        if question.branch == thread.branch
    )


def _drop_travel(tx: Tx, thread: Thread, travel: Travel, outcome: Text) -> None:
    """A replay or fork that wasn't allowed leaves the thread as it was."""
    dropped = _("The replay or fork of {thread} will not run.", thread=thread.id)
    questions.note(tx, thread, "travel_dropped", dropped)
    outbox.tell(tx, [travel["by"]], join([dropped, outcome]), thread_id=thread.id)
    tx.update(threads, {"id": thread.id}, travel=None, stop=None, **travel["former"])
    if travel["former"]["state"] == "waiting":  # its cards were withdrawn, so it must ask again
        wake(tx, thread)


def _ending_words(part: Part) -> set[str]:
    return set(ENDING_WORD.findall(Reader().show(part).lower()))


def end(tx: Tx, thread: Thread, completion: Completion, by: int | None = None) -> None:
    tx.update(
        threads,
        {"id": thread.id},
        state="ended",
        ending=completion.ending,
        ended_at=tx.now,
        due_at=None,
        input_hash=None,
        note=None,
        stop=None,
        travel=None,
    )
    questions.note(
        tx, thread, completion.ending, _("Ended: {ending}", ending=ENDINGS[completion.ending]), by=by
    )
    if thread.token_id:
        results.record(tx, thread, completion)
    ended = join([thread.id, ENDINGS[completion.ending]], " ")
    _tell_group(tx, thread, ended)
    parts = [None if completion.is_answer else thread.title, completion.details]
    # The completion message holds one ending word. Other people's words that hold one follow apart.
    apart = [part for part in parts if part and _ending_words(part) - {completion.ending}]
    text = join([bold(ended), *(part for part in parts if part not in apart)])
    tell = partial(
        outbox.tell, tx, [thread.requester_id], thread_id=thread.id, is_answer=completion.is_answer
    )
    flow = tx.flows.get(thread.flow)
    tell(text, buttons=[*completion.buttons, *(flow.parting_buttons(thread) if flow else ())])
    sequels = [*completion.sequels]
    if completion.details and completion.details in apart:
        heading = None if completion.is_answer else headline(_("Details"), thread.id)
        sequels.insert(0, join([heading, completion.details]))
    for sequel in sequels:
        tell(sequel)
    for attachment in filter(None, [completion.attachment, completion.companion]):
        tell(join([plain("📎"), thread.id], " "), attachment=attachment)
    may_go_on = completion.is_answer and not thread.stop and tx.people.roles(thread.requester_id)
    if thread.next_turns and not may_go_on:
        tx.update(threads, {"id": thread.id}, next_turns=None)
        unread = _("What you wrote meanwhile never reached {thread}.", thread=thread.id)
        outbox.tell(tx, [thread.requester_id], unread, thread_id=thread.id)
