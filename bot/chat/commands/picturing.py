"""The button under /history that sends a picture of the thread's graph."""

from bot.chat.turn import Effect, Turn
from bot.engine import outbox, threads
from bot.engine.picture import drawing, tracing
from bot.engine.values import clip, visible
from bot.store.shapes import Button
from flows.text import Refusal, _, bold, join, plain

NAME_LIMIT = 28  # twenty of them fit a caption


def button(thread_id: str) -> Button:
    return {"label": _("🗺 Graph"), "action": f"graph:{thread_id}"}


async def picture(turn: Turn) -> Effect:
    engine = turn.engine
    thread, reader = await engine.read(
        lambda tx: (threads.find(tx, turn.args), tx.people.reader(turn.sender_id))
    )
    if not (flow := engine.flows.get(thread.flow)):
        raise Refusal(_("Its flow {flow} is no longer in signoff.toml.", flow=thread.flow))
    diagram, explanation = await tracing.trace(engine, flow, thread, reader)
    png, unwritten = await engine.processes.run(drawing.draw, diagram, sender_id=turn.sender_id)
    names = [
        join([plain(f"[{number}]"), clip(visible(name), NAME_LIMIT)], " ")
        for number, name in enumerate(unwritten, 1)
    ]
    caption = join([bold(join([thread.id, threads.standing(thread)], " · ")), explanation, *names])
    return lambda tx: turn.reply(tx, caption, attachment=outbox.attach(tx, f"{thread.id}.png", png))
