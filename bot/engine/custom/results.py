"""What a graph's requester gets of its final state."""

import io
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice, takewhile
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.graph import START
from langgraph.types import StateSnapshot

from bot.engine.blobs import Blob, blobs_in
from bot.engine.core import Flow
from bot.engine.custom import prose
from bot.engine.values import added, as_data, as_fields, clip, describe, with_file_named
from bot.store.tables import Thread
from flows.kit import SEED
from flows.text import Text, _, block

RESULT_LIMIT = 600
PAGES_LIMIT = 5
RESULT_KEYS = ("result", "structured_response")
EMPTY: tuple[object, ...] = (None, "", [], {})


class Result(NamedTuple):
    """Made outside the transaction, since a state can be large."""

    data: object
    pages: list[Text]  # one for each message
    file: tuple[str, bytes] | None


async def result_of(flow: Flow, thread: Thread, state: StateSnapshot, output: str | None) -> Result:
    data, blobs = as_data(state.values), list[Blob]()
    is_chat = "messages" in flow.graph.channels
    if isinstance(data, dict):
        said, news = await _news(flow, thread, state, data)
        news = with_file_named(news)  # the state may also hold the file that came in
        if named := next((key for key in (output, *RESULT_KEYS) if key and key in news), None):
            data = news[named]
        else:
            data, blobs = _answer(news, said) if is_chat else news, [*blobs_in(news)]
    if data in EMPTY:
        return Result(None, [], _one_file(thread, blobs))
    if (is_chat or output) and isinstance(data, str) and not isinstance(data, Blob):
        start = data[: 2 * PAGES_LIMIT * prose.PAGE_LIMIT]
        pages, whole, name = [*islice(prose.pages(start), PAGES_LIMIT + 1)], data, f"{thread.id}.md"
        if is_cut := len(pages) > PAGES_LIMIT or start != data:
            pages[PAGES_LIMIT - 1 :] = [_("That is only the start. The file has all of it.")]
    else:
        whole, name = describe(data), f"{thread.id}.txt"
        pages, is_cut = [block(short := clip(whole, RESULT_LIMIT))], short != whole
    rest = [Blob(whole.encode(errors="replace"), name)] if is_cut else []
    return Result(data, pages, _one_file(thread, [*blobs_in(data), *blobs, *rest]))


async def turn_start(flow: Flow, thread: Thread) -> CheckpointTuple | None:
    """The checkpoint that took the present turn's input, if one has."""
    config: RunnableConfig = {"configurable": {"thread_id": thread.id, "checkpoint_ns": ""}}
    found = flow.checkpointer.alist(config, filter={"source": "input", SEED: thread.seed}, limit=1)
    return await anext(found, None)


async def _news(
    flow: Flow, thread: Thread, state: StateSnapshot, data: dict[str, Any]
) -> tuple[list[BaseMessage], dict[str, Any]]:
    """The messages that the graph added in this turn, and the outputs that it wrote, the latest first."""
    first, last = await turn_start(flow, thread), await flow.checkpointer.aget_tuple(state.config)
    began, ended = (saved.checkpoint["channel_versions"] if saved else {} for saved in (first, last))
    given = first.checkpoint["channel_values"].get(START) if first else thread.given
    outputs, unchanged = flow.graph.output_channels, as_fields(given)
    written = [
        key
        for key, value in data.items()
        if (isinstance(outputs, str) or key in outputs)
        and (key not in began or began[key] != ended.get(key))
        and (key in ("result", "messages") or value != unchanged.get(key))
        and not (value in EMPTY or key.startswith("_"))
    ]
    # A version begins with the number of the step that made it.
    written.sort(key=lambda key: (str(ended.get(key)).partition(".")[0], key == "messages"), reverse=True)
    earlier = _messages((await flow.viewer.aget_state(first.config)).values) if first and thread.turn else []
    now, own = (
        _messages(state.values) if "messages" in written else [],
        {one.text for one in _messages(given)},
    )
    # The graph may have trimmed or replaced its earlier messages, and needn't give them ids.
    asked = [index for index, one in enumerate(now) if one.type == "human" and one.text in own]
    fresh = added(earlier, now) or (now[asked[-1] :] if asked else [one for one in now if one not in earlier])
    said = [one for one in fresh if one.text.strip() and (one.type != "human" or one.text not in own)]
    return [one for one in said if one.type != "system"], {key: data[key] for key in written}


def _answer(news: dict[str, Any], said: list[BaseMessage]) -> object:
    """An agent's last words with any report that followed them, or else whatever else it wrote."""
    # Agents that work together pass their words on as a named user's.
    if answers := [one.text for one in said if one.type != "human" or one.name]:
        later = takewhile(lambda key: key != "messages", news)
        reports = [news[key] for key in later if "report" in key and isinstance(news[key], str)]
        is_repeated = any(answers[-1] in report for report in reports)
        return "\n\n".join(reports if is_repeated else [answers[-1], *reports])
    others = {key: value for key, value in news.items() if key != "messages"}
    match [*others.values()]:
        case [str(text)] if " " in text:  # a flag such as "ignore" says nothing without its key
            return text
    return others or (said[-1].text if said else None)


def _messages(state: object) -> list[BaseMessage]:
    """In whichever of LangChain's spellings the state has them."""
    found, data = [], state.get("messages", []) if isinstance(state, Mapping) else []
    for one in data if isinstance(data, list) else [data]:
        with suppress(ValueError, NotImplementedError, KeyError, TypeError):
            found += convert_to_messages([one])
    return found


def _one_file(thread: Thread, blobs: list[Blob]) -> tuple[str, bytes] | None:
    distinct = [*{blob.digest: blob for blob in blobs}.values()]
    if len(distinct) < 2:
        return next(((blob.file_name(thread.id), blob.data) for blob in distinct), None)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for number, blob in enumerate(distinct, 1):
            name = blob.file_name(f"{thread.id}-{number}")
            archive.writestr(f"{number}-{name}" if name in archive.namelist() else name, blob.data)
    return f"{thread.id}.zip", packed.getvalue()
