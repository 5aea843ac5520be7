"""Long lists, a page at a time."""

from bot.chat.turn import Turn, number
from bot.engine.core import Tx
from bot.store.shapes import Button, Keyboard
from flows.text import Text, _


def position(turn: Turn) -> tuple[str, int]:
    """What is listed, and the page that a tap asks for. A command starts at the first."""
    if not turn.update.callback_query:
        return turn.args, 0
    what, _colon, page = turn.args.rpartition(":")
    return what, min(max(0, number(page) or 0), 10**6)


def show(tx: Tx, turn: Turn, text: Text, *, what: str, page: int, more: bool, buttons: Keyboard = ()) -> None:
    arrows: list[Button] = []
    if page:
        arrows.append({"label": _("◀️ Previous"), "action": f"{turn.name}:{what}:{page - 1}"})
    if more:
        arrows.append({"label": _("Next ▶️"), "action": f"{turn.name}:{what}:{page + 1}"})
    turn.redraw(tx, text, [*buttons, arrows] if arrows else buttons)
