"""What a card says, and keeping every copy of it current."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import bindparam, select

from bot.engine import outbox, requesters
from bot.engine.approvals.tally import Tally
from bot.engine.core import Tx
from bot.store import audit
from bot.store.shapes import Button, Keyboard
from bot.store.tables import Question, Thread, cards, questions, threads, votes
from bot.store.tables import outbox as outbox_table
from flows.kit import Card
from flows.text import Part, Reader, Text, _, bold, join, moment, plain, plural

LISTING_ROOM = 2600  # characters, which leaves enough of a message for the headlines of the rest
STYLES = {"approved": "success", "rejected": "danger"}

_WAITING = (
    select(questions)
    .join(cards, cards.c.question_id == questions.c.id)
    .where(cards.c.person_id == bindparam("person_id"), cards.c.live)
    .order_by(cards.c.question_id)
    .limit(bindparam("limit"))
    .offset(bindparam("skip"))
)


def headline(title: Part, thread_id: str) -> Text:
    return join([title, thread_id], " · ")


def _head(tx: Tx, thread: Thread, question: Question, heading: Text | None = None) -> list[Text]:
    """What it is and who asks, with every warning in between."""
    gone = requesters.why_gone(tx, thread)
    given = filter(None, [thread.branch_note, gone, *question.prompt.get("warnings", [])])
    warnings = {Reader().show(one): one for one in given}.values()  # a check may repeat why it is asked again
    return [
        bold(heading or headline(question.prompt["title"], thread.id)),
        *(join([plain("⚠️"), warning], " ") for warning in warnings),
        _("From: {name}", name=requesters.name(tx, thread)),
    ]


def _layout(tx: Tx, thread: Thread, question: Question, *footer: Text | None) -> Text:
    *top, requester = _head(tx, thread, question)
    return join([*top, plain(""), requester, question.prompt.get("details"), *footer])


def signature(tx: Tx, voter_id: int, seat_id: int) -> Part:
    name = tx.people.name(voter_id)
    return (
        name if seat_id == voter_id else _("{name} for {absent}", name=name, absent=tx.people.name(seat_id))
    )


def progress(tx: Tx, tally: Tally) -> Text:
    """Such as "Signed: Bob ✓ · 1 more from managers, then 1 from cfo"."""
    if tally.prompt.get("requester_answers"):
        return _("Needs: the requester's answer")
    needed = []
    for index, count in Counter(tally.missing).items():
        group = tally.steps[index]["group"]
        if group is None:
            needed.append(plural("{count} approver", "{count} approvers", count))
        else:
            needed.append(_("{count} from {group}", count=count, group=group))
    needs = join(needed, " → ")
    if not tally.votes:
        return _("Needs: {steps}", steps=needs)
    return _("Signed: {names} · still needs {steps}", names=_signers(tx, tally), steps=needs)


def _signers(tx: Tx, tally: Tally) -> Text:
    return join([join([signature(tx, v.voter_id, v.seat_id), plain("✓")], " ") for v in tally.votes], ", ")


def why_expired(tx: Tx, tally: Tally) -> Text:
    if tally.prompt.get("requester_answers"):
        return _("The requester didn't answer in time.")
    if tally.votes:
        return _("Signed: {names}. The other signatures didn't come in time.", names=_signers(tx, tally))
    return _("Nobody decided in time.")


def typed_choice(prompt: Card) -> int | None:
    """The index of the choice that a plain reply stands for."""
    return next((i for i, choice in enumerate(prompt["choices"]) if choice.get("slots") == [[]]), None)


def _takes_only_words(prompt: Card) -> bool:
    return typed_choice(prompt) == 0


def _open_text(tx: Tx, tally: Tally, person_id: int) -> Text:
    seat_id, _step = tally.seat_for(person_id) or (person_id, 0)
    one_tap = len(tally.missing) == 1 and not tally.votes
    escalation = tally.prompt.get("escalate") if tally.question.escalated else None
    return _layout(
        tx,
        tally.thread,
        tally.question,
        None if one_tap else progress(tx, tally),
        _("Escalated to {group}", group=escalation["to"]) if escalation else None,
        _("You sign for {absent}", absent=tx.people.name(seat_id)) if seat_id != person_id else None,
        _("Reply with your answer.") if _takes_only_words(tally.prompt) else None,
        _("Expires: {time}", time=moment(tally.question.expires_at or tx.now)),
    )


def version(tx: Tx, thread: Thread, question: Question) -> int:
    """Changes with the card's warnings, of which one is about its requester's role."""
    return 2 * question.version + bool(requesters.why_gone(tx, thread))


def buttons(tx: Tx, thread: Thread, question: Question) -> Keyboard:
    row: list[Button] = [
        {
            "label": choice["label"],
            "action": f"vote:{question.token}:{index}:{version(tx, thread, question)}",
            "style": "" if "asks" in choice else STYLES.get(choice["verdict"], ""),
        }
        for index, choice in enumerate(question.prompt["choices"])
    ]
    tools: Keyboard = [
        [{"label": tool["label"], "action": tool["action"]} for tool in own]
        for own in question.prompt.get("tools", [])
    ]
    return [*outbox.in_rows(row, 2), *tools]


def send(
    tx: Tx,
    tally: Tally,
    person_id: int,
    *,
    above: Text | None = None,
    attachments: bool = False,
    can_wait: bool = False,
) -> None:
    """Sends a fresh copy, which stays as current as the earlier ones."""
    question = tally.question
    for attachment in question.prompt.get("attachments", []) if attachments else []:
        caption = join([plain("📎"), headline(question.prompt["title"], question.thread_id)], " ")
        outbox.send(
            tx,
            person_id,
            caption,
            thread_id=question.thread_id,
            attachment=attachment,
            with_card=question.id,
            # A protected file can't be opened in another app, which is how a phone opens one.
            private=question.prompt.get("private", False) and attachment.get("as") == "photo",
        )
    outbox.send(
        tx,
        person_id,
        join([above, _open_text(tx, tally, person_id)]),
        thread_id=question.thread_id,
        question_id=question.id,
        buttons=buttons(tx, tally.thread, question),
        private=question.prompt.get("private", False),
        can_wait=can_wait,
    )


def waiting_for(tx: Tx, person_id: int, limit: int, skip: int = 0) -> Sequence[Question]:
    """The open questions on which it is this person's turn, oldest first."""
    return tx.select(questions, _WAITING, person_id=person_id, limit=limit, skip=skip)


def listing(tx: Tx, waiting: Sequence[Question], person_id: int) -> tuple[Text, Keyboard]:
    """Several open questions in one message. One can be decided here only if all of its card is here.

    All the buttons sit under the last entry, so each entry and each button begins with its thread's id.
    """
    reader, room = tx.people.reader(person_id), LISTING_ROOM
    items, keyboard = [], []
    for question in waiting:
        prompt, thread = question.prompt, tx.one(threads, id=question.thread_id)
        row: list[Button] = [
            {"label": _("Open {thread}", thread=thread.id), "action": f"show:{question.token}"}
        ]
        heading = join([thread.id, prompt["title"]], " · ")
        whole = join([*_head(tx, thread, question, heading), prompt.get("details")])
        if "binds" in prompt and not prompt.get("attachments") and len(shown := reader.show(whole)) <= room:
            room -= len(shown)
            items.append(whole)
            for button in buttons(tx, thread, question)[0]:
                row.append({**button, "label": join([thread.id, button["label"]], " ")})
        else:
            warned = plain("⚠️") if prompt.get("warnings") or thread.branch_note else None
            items.append(join([bold(heading), warned], " "))
        keyboard.append(row)
    return join(items, "\n\n"), keyboard


def _redraw(tx: Tx, question: Question, person_id: int, text: Text, keyboard: Keyboard = ()) -> None:
    if person_id in tx.people.unreachable and not keyboard:
        tx.delete(
            outbox_table,
            thread_id=question.thread_id,
            question_id=question.id,
            chat_id=person_id,
            parked=True,
        )
    outbox.send(
        tx,
        person_id,
        text,
        thread_id=question.thread_id,
        question_id=question.id,
        buttons=keyboard,
        redraws=True,
    )


def drop_lost_votes(tx: Tx, tally: Tally) -> None:
    """For good, so that a new invitation doesn't bring them back."""
    for vote in tally.lost_votes:
        tx.delete(votes, question_id=vote.question_id, voter_id=vote.voter_id)
        lost = _("Approval no longer counts, since a role was taken away")
        audit.record(tx, "unsigned", lost, thread_id=tally.thread.id, actor_id=vote.voter_id)


def sync(tx: Tx, tally: Tally, *, changed: bool) -> None:
    """Gives a card to each person whose turn it is, and takes the buttons from the others."""
    drop_lost_votes(tx, tally)
    question, voters, changed = tally.question, tally.voters(), changed or bool(tally.lost_votes)
    holders = {card.person_id: card.live for card in tx.find(cards, question_id=question.id)}
    for person_id in sorted(voters | holders.keys()):
        live, was_live = person_id in voters, holders.get(person_id, False)
        if live != was_live:
            tx.put(cards, {"question_id": question.id, "person_id": person_id}, live=live)
        if live and not was_live:
            send(tx, tally, person_id, attachments=True)
        elif live and changed:
            _redraw(
                tx, question, person_id, _open_text(tx, tally, person_id), buttons(tx, tally.thread, question)
            )
        elif not live and (was_live or (changed and person_id in tx.people.approvers)):
            _redraw(tx, question, person_id, _without_a_turn(tx, tally, person_id))
    _warn_if_undecidable(tx, tally)
    _warn_if_the_absent_are_needed(tx, tally)


def _without_a_turn(tx: Tx, tally: Tally, person_id: int) -> Text:
    thread_id = tally.thread.id
    if person_id not in tx.people.approvers:
        return _("{thread} is no longer yours to decide.", thread=thread_id)
    undo = _("If you change your mind: {command}", command=f"/reject {thread_id}")
    return join([_open_text(tx, tally, person_id), undo if person_id in tally.counted else None])


def _warn_if_undecidable(tx: Tx, tally: Tally) -> None:
    thread, undecidable = tally.thread, not tally.can_be_decided()
    if undecidable == tally.question.warned:
        return
    tx.update(questions, {"id": tally.question.id}, warned=undecidable)
    if undecidable:
        warning = _(
            "⚠️ {thread} can't be decided: too few approvers are eligible and reachable. "
            "Nobody decides on their own request, and an approver must have opened this bot. "
            "It waits for an admin to sort that out.",
            thread=thread.id,
        )
        audit.record(
            tx, "undecidable", _("Too few approvers are eligible and reachable"), thread_id=thread.id
        )
        told = {thread.requester_id, *tx.people.admins}
        outbox.tell(
            tx, told, join([warning, progress(tx, tally), tally.advice_for_one()]), thread_id=thread.id
        )


def _warn_if_the_absent_are_needed(tx: Tx, tally: Tally) -> None:
    thread, absent = tally.thread, tally.absent_but_needed()
    if absent and not tally.can_be_decided():  # which has a warning of its own
        return
    if bool(absent) != tally.question.absence_told:
        tx.update(questions, {"id": tally.question.id}, absence_told=bool(absent))
    if absent and not tally.question.absence_told:
        warning = _(
            "⚠️ {thread} needs someone who is away: {names}. Their delegate may not sign it, "
            "or is needed for another signature. They can still sign, or {command} can name someone else.",
            thread=thread.id,
            names=join(map(tx.people.name, sorted(absent)), ", "),
            command=plain("/delegate"),
        )
        audit.record(tx, "undecidable", warning, thread_id=thread.id)
        told = {thread.requester_id, *absent, *tx.people.admins}
        outbox.tell(tx, told, join([warning, progress(tx, tally)]), thread_id=thread.id)


def close(tx: Tx, thread: Thread, question: Question, outcome: Text) -> None:
    if is_secret := (flow := tx.flows.get(thread.flow)) and flow.confidential:
        question = question._replace(prompt={"title": question.prompt["title"]})
    text = _layout(tx, thread, question, bold(join([outcome, moment(tx.now)], " · ")))
    for card in tx.find(cards, question_id=question.id):
        if is_secret or card.person_id in tx.people.approvers or card.person_id == thread.requester_id:
            _redraw(tx, question, card.person_id, text)
        if is_secret:
            gone = _("The review of this version of {thread} is over.", thread=thread.id)
            outbox.send(tx, card.person_id, gone, thread_id=thread.id, withdraws=question.id)
    tx.delete(cards, question_id=question.id)
