"""A user's own graph as a flow."""

from collections.abc import Coroutine, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from langgraph.store.memory import InMemoryStore
from langgraph.types import StateSnapshot

from bot.engine.core import Completion, Flow, Request, Tx
from bot.engine.custom import descriptions, uploads
from bot.engine.custom.inputs import (
    check_input,
    check_takes_file,
    fields_of,
    inputs_line,
    settable,
    takes_words,
    text_fields,
)
from bot.engine.custom.results import Result, result_of
from bot.engine.custom.uploads import FILE
from bot.engine.node_threads import on_loop_of
from bot.engine.outbox import attach
from bot.engine.values import TITLE_LIMIT, clip, one_line
from bot.findings import Findings
from bot.settings import Settings
from bot.store.tables import Thread
from flows.text import Refusal, _


def title_of(flow: Flow, fields: Mapping[str, Any]) -> str:
    return clip(" ".join([flow.name, *(f"{key}={one_line(fields[key])}" for key in fields)]), TITLE_LIMIT)


@dataclass(kw_only=True)
class CustomFlow(Flow):
    is_custom: bool = True
    output_key: str | None = None  # the one that holds its result

    def request(self, tx: Tx, fields: Mapping[str, Any]) -> Request:
        """A file comes under the key `file`, as bytes or a Blob. `messages` may be plain words."""
        if isinstance(words := fields.get("messages"), str) and takes_words(self):
            fields = {**fields, "messages": [{"role": "user", "content": words}]}
        request = self.request_more(tx, fields)
        upload = uploads.upload_in(fields)
        check_input(self, {**fields, FILE: upload.data} if upload else fields)
        return request

    def request_more(self, tx: Tx, fields: Mapping[str, Any]) -> Request:
        """A later turn's, which needn't repeat the keys that the first had to give."""
        if upload := uploads.upload_in(fields):
            check_takes_file(self)
            if len(upload.data) > (limit := tx.config.flows[self.name].max_state_mb) * 2**20:
                raise Refusal(_("That file is too big. This flow takes up to {limit} MB.", limit=limit))
        stored = {**fields, FILE: str(upload)} if upload else dict(fields)
        return Request(title_of(self, stored), stored, store=partial(uploads.keep, upload))

    def policy(self, tx: Tx) -> dict[str, object]:
        return {f"flows.{self.name}.self_approve": True} if self.self_approve else {}

    def takes_text(self, key: str) -> bool:
        return key in text_fields(fields_of(self))

    def check_settings(self, findings: Findings, settings: Settings) -> None:
        descriptions.report(findings, self)
        if self.self_approve:
            findings.note(
                "flows", f"/{self.name} has self_approve, so approvers decide on their own requests"
            )
        if isinstance(self.graph.store, InMemoryStore):
            findings.note(
                "flows",
                f"/{self.name} has an InMemoryStore of its own, which forgets at each restart and which "
                "/forget can't reach. Compile it without a store, and it gets Signoff's",
            )
        keys = [key for key in fields_of(self) if not key.startswith("_")]
        if settable(self) is None and keys != ["messages"]:
            takes = "only plain words" if takes_words(self) else "no input"
            findings.note(
                "flows",
                f"/{self.name} takes {takes}. Under [flows.{self.name}], add this line, keeping only the "
                f"keys that any requester may choose: {inputs_line(keys or ['KEY'])}",
            )

    async def run_graph_code[T](self, work: Coroutine[Any, Any, T]) -> T:
        return await on_loop_of(self.name, work)

    async def output(self, thread: Thread, state: StateSnapshot) -> Result:
        return await self.run_graph_code(result_of(self, thread, state, self.output_key))

    def completion(self, tx: Tx, thread: Thread, values: Result) -> Completion:
        file = values.file and attach(tx, *values.file, thread.id) | {"as": "document"}
        first = next(iter(values.pages), None)
        return Completion(
            "done", first, file, sequels=values.pages[1:], is_answer=takes_words(self), result=values.data
        )
