"""Makes a thread's diagram: the edges that its graph declares, and those that it was seen to take."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from langgraph.checkpoint.base import PendingWrite
from langgraph.types import PregelTask, StateSnapshot

from bot.engine import position, threads
from bot.engine.core import Engine, Flow, Graph
from bot.engine.langgraph_patches import led_to
from bot.engine.picture.diagram import END, START, Arrow, Box, Diagram, Look, folded
from bot.engine.travel import history
from bot.store.tables import Thread
from flows.text import Reader, Text, _, join, plural

type Writes = Mapping[str, Sequence[PendingWrite]]  # by checkpoint


async def trace(engine: Engine, flow: Flow, thread: Thread, reader: Reader) -> tuple[Diagram, Text]:
    """With the words that explain it."""
    states = await history.checkpoints(engine, flow, thread)
    ahead = position.next_nodes(flow.graph, await position.latest(flow, thread)) if states else ""

    def work() -> tuple[Diagram, Text]:
        saved = flow.checkpointer.list(position.config_for(thread, checkpoint_ns=""))
        writes = {one.checkpoint["id"]: one.pending_writes or [] for one in saved}
        whole = _diagram(flow.graph, thread, states, writes, ahead, reader)
        fewer = folded(
            whole, lambda count: reader.show(plural("{count} more node", "{count} more nodes", count))
        )
        return fewer, _explanation(flow.graph, thread, states, fewer)

    return await engine.database.call(work, write=False)


def _declared(graph: Graph) -> dict[tuple[str, str], Arrow]:
    """Read from the builder: LangGraph's own `get_graph` runs the user's reducers."""
    if not (builder := getattr(graph, "builder", None)):  # an @entrypoint
        return {ends: Arrow(False) for node in graph.nodes for ends in ((START, node), (node, END))}
    routers = [(node, router) for node, named in builder.branches.items() for router in named.values()]
    choices = [(node, end) for node, router in routers for end in (router.ends or {}).values()]
    choices += [(node, end) for node, spec in builder.nodes.items() for end in spec.ends or ()]
    edges = sorted([*builder.edges, *((one, end) for starts, end in builder.waiting_edges for one in starts)])
    reached = {end for _start, end in choices + edges}
    # A router that names no destinations may go anywhere. That is drawn only to nodes with no other way in.
    unreached = [node for node in (*builder.nodes, END) if node not in reached]
    choices += [
        (node, end) for node, router in routers if not router.ends for end in unreached if end != node
    ]
    return dict.fromkeys(choices, Arrow(True)) | dict.fromkeys(edges, Arrow(False))


def _finished(states: list[StateSnapshot]) -> Iterator[tuple[StateSnapshot, PregelTask]]:
    """The tasks that have run on the current branch, in order, each with the checkpoint before it."""
    if not states:
        return
    latest = states[-1]
    for state, following in pairwise([*reversed(history.ancestors(states, latest)), latest]):
        # A replay begins with a copy, which LangGraph puts beside its original.
        made = [following] if position.source(following) != "fork" else states
        if any(
            one.parent_config == following.parent_config and position.source(one) == "loop" for one in made
        ):
            yield from ((state, task) for task in state.tasks)
    yield from ((latest, task) for task in latest.tasks if not _is_open(latest, task))


def _is_open(state: StateSnapshot, task: PregelTask) -> bool:
    return task.result is None and bool(task.name in state.next or task.interrupts or task.error)


def _standing(thread: Thread, latest: StateSnapshot) -> dict[str, Look]:
    tasks = [task for task in latest.tasks if _is_open(latest, task)]
    if thread.state == "ended":
        return dict.fromkeys([task.name for task in tasks] or [END], "ended")
    asking: dict[str, Look] = {task.name: "waiting" for task in tasks if task.interrupts}
    names = [task.name for task in tasks]
    if thread.state == "waiting":
        return asking or dict.fromkeys(names, "waiting")
    if thread.state == "running":
        return dict.fromkeys(names, "running")
    # A node that was killed, as for its time limit, has left no error.
    hurt = position.failed(latest) or [name for name in names if name not in asking] or names
    return asking | dict.fromkeys(hurt, "failed")


def _diagram(
    graph: Graph, thread: Thread, states: list[StateSnapshot], writes: Writes, ahead: str, reader: Reader
) -> Diagram:
    boxes = {name: Box(name, stacked=bool(node.subgraphs)) for name, node in graph.nodes.items()}
    boxes = {START: Box(""), **boxes} | {START: Box(reader.show(_("start"))), END: Box(reader.show(_("end")))}
    arrows = {
        ends: arrow for ends, arrow in _declared(graph).items() if ends[0] in boxes and ends[1] in boxes
    }
    path = []
    for state, task in _finished(states):
        path.append(task.name)
        own = [write for write in writes.get(position.checkpoint_id(state), ()) if write[0] == task.id]
        onward = [name for name in led_to(own) if name in boxes]
        if not onward or arrows.get((task.name, END)) == Arrow(False):
            onward.append(END)
        for end in onward:
            arrows[task.name, end] = arrows.get((task.name, end), Arrow(end != END))._replace(taken=True)
    if states and START not in graph.nodes:  # an @entrypoint has no task for its start
        path.insert(0, START)
        arrows |= {ends: Arrow(False, taken=True) for ends in arrows if ends[0] == START}
    # A node from which nothing leads ends its branch, unless it has a `goto` that it doesn't declare.
    last = [name for name in graph.nodes if not any(start == name for start, _end in arrows)]
    arrows |= {(name, END): Arrow(True) for name in last}

    ran = {name for nodes, _made in history.steps(states) for name in nodes}
    looks: dict[str, Look] = {name: "elsewhere" for name in ran if name != START}
    looks |= dict.fromkeys(path, "ran")
    standing = _standing(thread, states[-1]) if states else {}
    runs = Counter(name for name in path if name != START)
    for name, look in (looks | standing).items():
        inner = [line.partition(position.INSIDE) for line in ahead.splitlines()]
        at = ", ".join(
            rest.replace(position.INSIDE, "/") for top, _bar, rest in inner if top == name and rest
        )
        notes = [f"×{runs[name]}" if runs[name] > (name not in standing) else ""]
        if name in standing:
            notes += [reader.show(_state_of(thread, look)), at and f"› {at}"]
        boxes[name] = boxes[name]._replace(look=look, note=" ".join(filter(None, notes)))
    if thread.state != "ended" and thread.position != threads.FROM_THE_START:
        for name in {line.partition(position.INSIDE)[0] for line in thread.position.splitlines()} - {*boxes}:
            boxes[name] = Box(name, "failed", reader.show(_("no longer in the graph")))
    return Diagram(boxes, arrows, path)


def _state_of(thread: Thread, look: Look) -> Text:
    return threads.STATES["waiting"] if look == "waiting" else threads.standing(thread)


def _explanation(graph: Graph, thread: Thread, states: list[StateSnapshot], diagram: Diagram) -> Text:
    if not states:
        return _("Its checkpoints were purged.") if thread.purged else _("It has taken no step yet.")
    branches = 1 + sum(position.source(state) in ("update", "fork") for state in states)
    lines = [_("Green is the path taken. A dashed arrow is a choice that wasn't.")]
    if branches > 1:
        lines.append(_("This is branch {number}, after a replay or fork.", number=branches))
    if any(box.look == "elsewhere" for box in diagram.boxes.values()):
        lines.append(_("Grey nodes ran only on an earlier branch."))
    if START not in graph.nodes:
        lines.append(_("It is one function, whose tasks can't be drawn."))
    return join(lines, " ")
