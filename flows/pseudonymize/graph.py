"""detect → replace → review → save, with a loop back for each correction.

The document lives in the thread's files. The state holds none of its text, so neither does the history.
"""

import asyncio
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import RetryPolicy, interrupt

from flows import kit
from flows.pseudonymize import document, review
from flows.pseudonymize.spans import Rules
from flows.text import Refusal, Text, _

LONG_WORK_BYTES = 200_000
PRIVATE = 0o600  # detection can miss things


class Desk(Protocol):
    """What the flow needs: its thread's encrypted files, and somewhere to do slow work."""

    rules: Rules
    export_dir: Path | None
    thread_id: str

    async def load(self, slot: str) -> tuple[str, bytes]:
        """A file's name and content."""

    async def keep(self, slot: str, name: str, data: bytes) -> dict[str, str]:
        """Stores a file, and returns it as an attachment."""

    async def compute[T, *Args](self, function: Callable[[*Args], T], *args: *Args) -> T: ...

    async def report(self, progress: Text) -> None: ...


@dataclass(frozen=True)
class Context:
    desk: Desk


class State(TypedDict, total=False):
    size: int
    counts: dict[str, int]
    corrections: int
    approved: bool
    _refusal: Text | None
    _notes: list[Text]


async def _recall(desk: Desk, slot: str) -> Any:
    return json.loads((await desk.load(slot))[1])


async def _note_down(desk: Desk, slot: str, value: Any) -> None:
    await desk.keep(slot, "", json.dumps(value).encode())


async def detect(state: State, runtime: Runtime[Context]) -> State:
    desk = runtime.context.desk
    name, data = await desk.load("source")
    if len(data) > LONG_WORK_BYTES:
        await desk.report(_("Step 1 of 2: looking for personal data…"))
    rules = review.corrected(desk.rules, await _recall(desk, "corrections"))
    try:
        await _note_down(desk, "findings", await desk.compute(document.find, data, name, rules))
    except Refusal as refusal:
        return {"_refusal": refusal.text}
    return {"_refusal": None}


async def replace(state: State, runtime: Runtime[Context]) -> State:
    desk = runtime.context.desk
    name, data = await desk.load("source")
    if len(data) > LONG_WORK_BYTES:
        await desk.report(_("Step 2 of 2: replacing it…"))
    try:
        result = await desk.compute(document.replace, data, name, await _recall(desk, "findings"))
    except Refusal as refusal:
        return {"_refusal": refusal.text}
    await desk.keep("output", result.name if name else "", result.data)
    await _note_down(desk, "mapping", result.mapping)
    text = await desk.keep("text", f"{desk.thread_id}-review.txt", result.text.encode())
    await _note_down(desk, "card", review.card(result, [] if review.fits_a_card(result) else [text]))
    return {"counts": result.counts, "_notes": result.notes}


async def ask_reviewer(state: State, runtime: Runtime[Context]) -> State:
    desk = runtime.context.desk
    answer = interrupt(kit.card(await _recall(desk, "card")))
    if answer == "approved":
        return {"approved": True}
    earlier, mapping = await _recall(desk, "corrections"), await _recall(desk, "mapping")
    await _note_down(desk, "corrections", review.merged(earlier, answer, mapping))
    return {"approved": False, "corrections": state.get("corrections", 0) + 1}


async def save(state: State, runtime: Runtime[Context]) -> State:
    desk = runtime.context.desk
    if desk.export_dir:
        name, data = await desk.load("output")
        await asyncio.to_thread(
            _export, desk.export_dir / (desk.thread_id + (Path(name).suffix or ".txt")), data
        )
    return {}


def _export(path: Path, data: bytes) -> None:
    """The file appears whole, and once. The folder is never made: a missing one may be an unmounted share."""
    if path.exists() and path.read_bytes() == data:
        return
    draft = path.with_name(f".{path.name}.tmp")
    draft.unlink(missing_ok=True)  # one left by a crash would keep its mode
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, PRIVATE)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


async def is_readable(state: State) -> bool:
    return not state["_refusal"]


async def is_approved(state: State) -> bool:
    return state["approved"]


builder = StateGraph(State, context_schema=Context)
builder.add_node(detect)
builder.add_node(replace)
builder.add_node("review", ask_reviewer)
builder.add_node(
    save, retry_policy=RetryPolicy(initial_interval=0.2, max_attempts=2, jitter=False, retry_on=OSError)
)
builder.add_edge(START, "detect")
builder.add_conditional_edges("detect", is_readable, {True: "replace", False: END})
builder.add_conditional_edges("replace", is_readable, {True: "review", False: END})
builder.add_conditional_edges("review", is_approved, {True: "save", False: "detect"})
builder.add_edge("save", END)
