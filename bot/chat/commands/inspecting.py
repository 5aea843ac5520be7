"""Looking into threads: /history, /threads, /retry and /forget."""

from functools import partial

from bot.chat.commands import paging, picturing
from bot.chat.commands.basics import summary
from bot.chat.turn import Effect, Turn
from bot.engine import access, outbox, purge, sweeps
from bot.engine import threads as thread_life
from bot.engine.core import Tx
from bot.engine.decisions import TOO_OLD
from bot.engine.travel import facts as plain_facts
from bot.engine.travel import history as timelines
from bot.engine.travel.history import Checkpoint, Day, Entry
from bot.engine.values import change, describe
from bot.store.shapes import Button
from flows.text import Reader, Refusal, Text, _, block, bold, join, plain

PAGE = 15
PAGE_LINES = 24  # Telegram formats at most 100 pieces of a message
PAGE_LETTERS = 3000
FAILURES_SHOWN = 3


def _pages(entries: list[Entry], heading_letters: int) -> list[list[Entry]]:
    """Each page begins with its date."""
    pages: list[list[Entry]] = [[]]
    letters = 0
    for entry in entries:
        length = len(Reader().show(timelines.line(entry)))
        if len(pages[-1]) >= PAGE_LINES or heading_letters + letters + length > PAGE_LETTERS:
            pages, letters = [*pages, [] if isinstance(entry, Day) else [Day(entry.at)]], 0
        pages[-1].append(entry)
        letters += length
    return pages


def _page(heading: Text, entries: list[Entry], wanted: int) -> tuple[Text, list[Entry], int, bool]:
    """Its text, its entries, its number, and whether another follows."""
    pages = _pages(entries, len(Reader().show(heading)))
    page = min(wanted, len(pages) - 1)
    counter = _("Page {page} of {pages}", page=page + 1, pages=len(pages)) if len(pages) > 1 else None
    text = join([heading, *map(timelines.line, pages[page]), counter])
    return text, pages[page], page, page + 1 < len(pages)


async def facts(turn: Turn) -> Effect:
    name, page = paging.position(turn)
    name = name if turn.update.callback_query else turn.words(1)[0]
    found = await plain_facts.load(turn.engine, name, turn.sender_id)
    text, _entries, page, more = _page(found.heading, found.entries, page)
    thread_id, turn.name = found.thread.id, "facts"  # the arrows' action

    def show(tx: Tx) -> None:
        for_admins: list[Button] = [
            {"label": _("🔍 Steps"), "action": f"history:{thread_id}:0"},
            picturing.button(thread_id),
        ]
        buttons = [for_admins] if turn.sender_id in tx.people.admins else []
        paging.show(tx, turn, text, what=thread_id, page=page, more=more, buttons=buttons)

    return show


async def steps(turn: Turn) -> Effect:
    name, page = paging.position(turn)
    found = await timelines.load(turn.engine, name, brief=True)
    text, entries, page, more = _page(found.heading(), found.timeline(), page)
    thread_id = found.thread.id
    buttons: list[Button] = [
        {"label": _step_label(entry), "action": f"step:{thread_id}:{found.checkpoints.index(entry)}"}
        for entry in entries
        if isinstance(entry, Checkpoint)
    ]
    return partial(
        paging.show,
        turn=turn,
        text=text,
        what=thread_id,
        page=page,
        more=more,
        buttons=outbox.in_rows(buttons, 3),
    )


def _step_label(checkpoint: Checkpoint) -> Text:
    branch = plain(f"🔀{checkpoint.branch}") if checkpoint.branch > 1 else None
    return join([_("step {step}", step=checkpoint.step), branch], " ")


async def step(turn: Turn) -> Effect:
    name, index = paging.position(turn)
    found = await timelines.load(turn.engine, name, brief=True)
    if index >= len(found.checkpoints):
        raise Refusal(found.gap or TOO_OLD)
    checkpoint = found.checkpoints[index]
    earlier = {other.id: other.state for other in found.checkpoints}.get(checkpoint.parent_id or "", {})
    changed = {key: checkpoint.state[key] for key in checkpoint.changed}
    rest = {key: value for key, value in checkpoint.state.items() if key not in changed}
    was, changed, rest = await turn.engine.masker.data([earlier, changed, rest])
    changes = [change(key, was.get(key), new) for key, new in changed.items()]
    lines = [
        bold(join([found.thread.id, _step_label(checkpoint)], " · ")),
        timelines.route(checkpoint),
        *map(timelines.line, found.failures(checkpoint)[-FAILURES_SHOWN:]),
        join([_("Changed:"), block("\n".join(changes))]) if changes else _("Nothing changed."),
        join([_("Unchanged:") if changes else _("State:"), block(describe(rest))]) if rest else None,
    ]
    return lambda tx: turn.reply(tx, join(lines))


def threads(tx: Tx, turn: Turn) -> None:
    state, page = paging.position(turn)
    show = tx.people.reader(turn.sender_id).show
    labels = [*thread_life.STATES.items(), *thread_life.ENDINGS.items()]
    state = next((name for name, label in labels if state.lower() in show(label).split()[:2]), state.lower())
    rows = access.everyones(tx, turn.sender_id, state, PAGE + 1, page * PAGE)
    lines = [
        join([summary(row), row.note if state in ("stuck", "retrying") and len(rows) <= 5 else None])
        for row in rows[:PAGE]
    ]
    retries = [thread_life.retry_button(row) for row in rows[:PAGE] if row.state == "stuck"]
    text = join([bold(sweeps.state_counts(tx)), *(lines or [_("There are no such threads.")])])
    paging.show(
        tx, turn, text, what=state, page=page, more=len(rows) > PAGE, buttons=outbox.in_rows(retries, 2)
    )


def retry(tx: Tx, turn: Turn) -> Text:
    return thread_life.retry(tx, thread_life.find(tx, turn.words(1)[0]), turn.sender_id)


async def forget(turn: Turn) -> Effect:
    def erase(tx: Tx) -> Text:
        thread = thread_life.find(tx, turn.words(1)[0])
        had_memories = purge.forget(turn.engine, tx, thread, turn.sender_id)
        purged = _(
            "The checkpoints, texts and files of {thread} are purged. Its audit trail stays.",
            thread=thread.id,
        )
        return join([purged, _("What it wrote to its flow's store is gone too.") if had_memories else None])

    report = await turn.engine.write(erase)
    await purge.scrub(turn.engine)
    return lambda tx: report
