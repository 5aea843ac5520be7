"""What a picture shows, as plain data, and how a large graph is cut down to what a phone can show."""

from collections.abc import Callable
from typing import Literal, NamedTuple

# LangGraph's own names, and two that no node can have. Importing it would slow the process that draws.
START, END = "__start__", "__end__"
OTHERS_THAT_RAN, OTHERS = "|ran", "|idle"
NODE_LIMIT = 20
LATEST_KEPT = 12

# "elsewhere" ran only on another branch. The last four mark where the thread stands.
type Look = Literal["idle", "elsewhere", "ran", "running", "waiting", "failed", "ended"]
STANDING: tuple[Look, ...] = ("running", "waiting", "failed", "ended")


class Box(NamedTuple):
    label: str
    look: Look = "idle"
    note: str = ""
    stacked: bool = False  # it holds several nodes


class Arrow(NamedTuple):
    is_choice: bool  # a conditional edge or a `Command(goto=…)`
    taken: bool = False


class Diagram(NamedTuple):
    boxes: dict[str, Box]
    arrows: dict[tuple[str, str], Arrow]
    path: list[str]  # the nodes in the order in which they ran


def folded(diagram: Diagram, others: Callable[[int], str]) -> Diagram:
    """Keeps where the thread stands, its latest nodes and their neighbours. Two boxes stand for the rest."""
    boxes, arrows, path = diagram
    nodes = [name for name in boxes if name not in (START, END)]
    if len(nodes) <= NODE_LIMIT:
        return diagram
    standing = [name for name in nodes if boxes[name].look in STANDING]
    near = list(dict.fromkeys([*standing, *reversed(path)]))[: max(LATEST_KEPT, len(standing))] or [START]
    for name in near:  # grows as it goes
        if len(near) < 2 * NODE_LIMIT:
            near += dict.fromkeys(end for start, end in arrows if start == name and end not in near)
    kept = [name for name in dict.fromkeys([*near, *reversed(path), *nodes]) if name not in (START, END)]
    shown = {START, END, *kept[: NODE_LIMIT - 2]}
    drawn_as = {
        name: name if name in shown else OTHERS if box.look in ("idle", "elsewhere") else OTHERS_THAT_RAN
        for name, box in boxes.items()
    }
    fewer = {name: box for name, box in boxes.items() if name in shown}
    for fold in (OTHERS_THAT_RAN, OTHERS):
        if inside := [boxes[name].look for name in boxes if drawn_as[name] == fold]:
            look: Look = "idle" if fold == OTHERS else next((one for one in inside if one in STANDING), "ran")
            fewer[fold] = Box(others(len(inside)), look, stacked=True)
    merged: dict[tuple[str, str], Arrow] = {}
    for (start, end), arrow in arrows.items():
        if (ends := (drawn_as[start], drawn_as[end]))[0] != ends[1] or start in shown:
            other = merged.get(ends, arrow)
            merged[ends] = Arrow(arrow.is_choice and other.is_choice, arrow.taken or other.taken)
    return Diagram(fewer, merged, path)
