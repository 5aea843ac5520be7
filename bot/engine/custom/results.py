"""What a graph's requester gets of its final state."""

import io
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage, convert_to_messages
from langgraph.types import StateSnapshot

from bot.engine import position
from bot.engine.blobs import Blob, blobs_in
from bot.engine.core import Flow
from bot.engine.custom import prose
from bot.engine.values import added, as_data, clip, describe
from bot.store.tables import Thread
from flows.kit import SEED
from flows.text import Text, _, block

RESULT_LIMIT = 600
PAGES_LIMIT = 5
EMPTY: tuple[object, ...] = (None, "", [], {})


class Result(NamedTuple):
    """Made outside the transaction, since a state can be large."""

    data: object
    pages: list[Text]  # one for each message
    file: tuple[str, bytes] | None


async def result_of(flow: Flow, thread: Thread, state: StateSnapshot) -> Result:
    data, blobs = as_data(state.values), list[Blob]()
    is_chat = "messages" in flow.graph.channels
    if isinstance(data, dict):
        said, news = await _news(flow, thread, state, data)
        data = _chosen(news, said, thread.given, is_chat)
        blobs = [*blobs_in(news)] if "result" not in news else []
    if data in EMPTY:
        return Result(None, [], _one_file(thread, blobs))
    if is_chat and isinstance(data, str) and not isinstance(data, Blob):
        start = data[: 2 * PAGES_LIMIT * prose.PAGE_LIMIT]
        pages, whole, name = [*islice(prose.pages(start), PAGES_LIMIT + 1)], data, f"{thread.id}.md"
        if is_cut := len(pages) > PAGES_LIMIT or start != data:
            pages[PAGES_LIMIT - 1 :] = [_("That is only the start. The file has all of it.")]
    else:
        whole, name = describe(data), f"{thread.id}.txt"
        pages, is_cut = [block(short := clip(whole, RESULT_LIMIT))], short != whole
    rest = [Blob(whole.encode(errors="replace"), name)] if is_cut else []
    return Result(data, pages, _one_file(thread, [*blobs_in(data), *blobs, *rest]))


async def _news(
    flow: Flow, thread: Thread, state: StateSnapshot, data: dict[str, Any]
) -> tuple[list[BaseMessage], dict[str, Any]]:
    """The messages that this turn added, and the outputs that it wrote, the latest last."""
    outputs = flow.graph.output_channels
    news = {key: value for key, value in data.items() if isinstance(outputs, str) or key in outputs}
    news = {key: value for key, value in news.items() if value not in EMPTY and not key.startswith("_")}
    earlier: list[BaseMessage] = []
    began: Mapping[str, object] = {}
    inputs = flow.checkpointer.alist(
        position.config_for(thread, checkpoint_ns=""), filter={"source": "input", SEED: thread.seed}, limit=1
    )
    if first := await anext(inputs, None):
        began = first.checkpoint["channel_versions"]
        earlier = _messages((await flow.viewer.aget_state(first.config)).values)
    last = await flow.checkpointer.aget_tuple(state.config)
    versions = last.checkpoint["channel_versions"] if last else {}
    written = [key for key in news if key not in began or began[key] != versions.get(key)]
    # A version begins with the number of the step that made it.
    written.sort(key=lambda key: (str(versions.get(key)).partition(".")[0], key == "messages"))
    now = _messages(state.values) if "messages" in written else []
    said = added(earlier, now) or [message for message in now if message not in earlier]
    return said, {key: news[key] for key in written if not _is_given(key, news[key], thread.given)}


def _is_given(key: str, value: object, given: Mapping[str, object]) -> bool:
    if isinstance(value, Blob):  # its label in the input has its name too
        return str(given.get(key)).endswith(f"{value.digest[:8]}>")
    return key not in ("result", "messages") and value == given.get(key)


def _chosen(news: dict[str, Any], said: list[BaseMessage], given: Mapping[str, Any], is_chat: bool) -> object:
    """Its `result`, an agent's last words, or whatever else it wrote."""
    for key in ("result", "structured_response"):
        if key in news:
            return news[key]
    if not is_chat:
        return news
    own = [message.text for message in _messages(given)]
    said = [one for one in said if one.text.strip() and one.type != "system"]
    said = [one for one in said if one.type != "human" or one.text not in own]
    others = {key: value for key, value in news.items() if key != "messages"}
    # Agents that work together pass their words on as a named user's.
    if answers := [one.text for one in said if one.type != "human" or one.name]:
        later = [*news.values()][[*news].index("messages") + 1 :]
        reports = [text for text in later if isinstance(text, str) and len(text) > len(answers[-1])]
        return "\n\n".join([answers[-1], *reports]) if answers[-1] not in "".join(reports) else reports[-1]
    if len(others) == 1:
        return others.popitem()[1]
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
