"""A user's own graph as a flow."""

import copy
from collections.abc import Coroutine, Mapping
from dataclasses import dataclass
from typing import Any

from bot.engine.core import Completion, Flow, Request, Run, Tx
from bot.engine.custom import descriptions
from bot.engine.custom.inputs import check_input, fields_of, inputs_line, settable, takes_words
from bot.engine.node_threads import on_loop_of
from bot.engine.outbox import attach
from bot.engine.values import TITLE_LIMIT, as_data, clip, describe, one_line
from bot.findings import Findings
from bot.settings import Settings
from bot.store.tables import Thread
from flows.text import block

RESULT_LIMIT = 600


def title_of(flow: Flow, fields: Mapping[str, Any]) -> str:
    return clip(" ".join([flow.name, *(f"{key}={one_line(fields[key])}" for key in fields)]), TITLE_LIMIT)


@dataclass(kw_only=True)
class CustomFlow(Flow):
    given_context: object = None
    is_custom: bool = True

    def request(self, tx: Tx, fields: Mapping[str, Any]) -> Request:
        check_input(self, fields)
        return Request(title_of(self, fields), dict(fields))

    def policy(self, tx: Tx) -> dict[str, object]:
        return {f"flows.{self.name}.self_approve": True} if self.self_approve else {}

    def check_settings(self, findings: Findings, settings: Settings) -> None:
        descriptions.report(findings, self)
        if self.self_approve:
            findings.note(
                "flows", f"/{self.name} has self_approve, so approvers decide on their own requests"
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

    def context(self, run: Run) -> object:
        return copy.copy(self.given_context)

    def completion(self, tx: Tx, thread: Thread, values: Any) -> Completion:
        result = as_data(values)
        if isinstance(result, dict):
            result = self._result(result, thread.given)
        if result in (None, "", {}):
            return Completion("done")
        whole = describe(result)
        short = clip(whole, RESULT_LIMIT)
        rest = None if short == whole else attach(tx, f"{thread.id}.txt", whole.encode(), thread.id)
        return Completion("done", block(short), rest)

    def _result(self, state: dict[str, Any], given: dict[str, Any]) -> Any:
        """Of the graph's output: its `result`, an agent's last words, or whatever it changed."""
        outputs = self.graph.output_channels
        state = {key: value for key, value in state.items() if isinstance(outputs, str) or key in outputs}
        if state.get("result") not in (None, ""):
            return state["result"]
        match state.get("messages"):
            case [*_earlier, {"content": list(blocks)}]:
                return "".join(part if isinstance(part, str) else part.get("text", "") for part in blocks)
            case [*_earlier, {"content": words}]:
                return words
        news = {key: value for key, value in state.items() if value not in (given.get(key), "", [], {})}
        return {key: value for key, value in news.items() if not key.startswith("_")}
