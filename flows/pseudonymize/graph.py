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
from flows.pseudonymize import corrections, document, review, tokens
from flows.pseudonymize.inventory import Inventory, Stored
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
        """A file's name and content. Raises FileNotFoundError for a slot that was never filled."""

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
    pages: int  # of a result that was drawn anew
    corrections: int
    approved: bool
    _refusal: Text | None
    _notes: list[Text]


async def _recall(desk: Desk, slot: str) -> Any:
    """An empty slot gives an empty dict."""
    try:
        return await asyncio.to_thread(json.loads, (await desk.load(slot))[1])
    except FileNotFoundError:
        return {}


def stored_inventory(stored: Stored, mapping: dict[str, str]) -> Stored:
    """A document that has waited since an earlier version has only its mapping."""
    return stored or {"issued": tokens.values(mapping)}


async def _inventory(desk: Desk) -> Stored:
    return stored_inventory(await _recall(desk, "inventory"), await _recall(desk, "mapping"))


async def _note_down(desk: Desk, slot: str, value: Any) -> None:
    await desk.keep(slot, "", (await asyncio.to_thread(json.dumps, value)).encode())


async def detect(state: State, runtime: Runtime[Context]) -> State:
    desk = runtime.context.desk
    name, data = await desk.load("source")
    if len(data) > LONG_WORK_BYTES:
        await desk.report(_("Step 1 of 2: looking for personal data…"))
    corrected, pages = await _recall(desk, "corrections"), (await _recall(desk, "findings")).get("pages")
    try:
        await _note_down(
            desk, "findings", await desk.compute(document.find, data, name, desk.rules, corrected, pages)
        )
    except Refusal as refusal:
        return {"_refusal": refusal.text}
    return {"_refusal": None}


async def replace(state: State, runtime: Runtime[Context]) -> State:
    desk = runtime.context.desk
    name, data = await desk.load("source")
    if len(data) > LONG_WORK_BYTES:
        await desk.report(_("Step 2 of 2: replacing it…"))
    findings, earlier = await _recall(desk, "findings"), await _inventory(desk)
    try:
        result = await desk.compute(document.replace, data, name, findings, earlier["issued"])
    except Refusal as refusal:
        return {"_refusal": refusal.text}
    columns = findings.get("columns", {})
    stored: Stored = {
        "issued": earlier["issued"] | tokens.values(result.mapping),
        "columns": earlier.get("columns", {}) | columns,
        "pictures": result.pictures,
        "offers": earlier.get("offers") or review.offers(result, columns),
    }
    await _note_down(desk, "inventory", stored)
    await _note_down(desk, "mapping", result.mapping)
    inventory = Inventory(stored, result.mapping, await _recall(desk, "corrections"), result.text)
    await _note_down(
        desk, "card", review.card(desk.thread_id, result, inventory, await _keep_files(desk, result))
    )
    return {"counts": result.counts, "pages": result.page_count, "_notes": result.notes}


async def _keep_files(desk: Desk, result: document.Result) -> list[dict[str, str]]:
    """Returns those that go with the card. None of them shows what is hidden."""
    output = await desk.keep("output", result.name, result.data)
    text = await desk.keep("text", f"{desk.thread_id}-review.txt", result.text.encode())
    if not result.page_count:
        return [] if review.fits_a_card(result) else [text]
    pages = [
        await desk.keep(f"page-{number}", f"page-{number}.jpg", picture) | {"as": "photo"}
        for number, picture in enumerate(result.previews, 1)
    ]
    return pages if len(pages) == result.page_count else [*pages, output | {"as": "document"}]


async def ask_reviewer(state: State, runtime: Runtime[Context]) -> State:
    desk = runtime.context.desk
    answer = interrupt(kit.card(await _recall(desk, "card")))
    if answer == "approved":
        return {"approved": True}
    earlier, issued = await _recall(desk, "corrections"), (await _inventory(desk))["issued"]
    await _note_down(desk, "corrections", corrections.merged(earlier, answer, issued))
    return {"approved": False, "corrections": state.get("corrections", 0) + 1}


async def save(state: State, runtime: Runtime[Context]) -> State:
    desk = runtime.context.desk
    if desk.export_dir:
        name, data = await desk.load("output")
        await asyncio.to_thread(
            _export, desk.export_dir / (desk.thread_id + (Path(name).suffix or ".txt")), data
        )
        if state.get("pages"):
            await asyncio.to_thread(
                _export, desk.export_dir / f"{desk.thread_id}.txt", (await desk.load("text"))[1]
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
