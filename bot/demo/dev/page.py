"""The demo's page, with the user's own flows to try, the log, and whatever keeps the bot from starting."""

import re

from bot.demo.dev.office import DevOffice
from bot.demo.office import Person
from bot.demo.page import Page
from bot.demo.refusals import Json
from bot.demo.suggestions import Suggestion

_RECEIVED = re.compile(r"\b[a-z]\w*-([0-9]+)\b")


class DevPage(Page):
    _office: DevOffice

    async def announce(self) -> None:
        print(f"Your flows are at {self.url}")
        print("Saving a file reloads them. Ctrl-C stops this, and deletes its chats and threads.", flush=True)

    def _state(self) -> Json:
        return super()._state() | {"dev": {"problem": self._office.problem, "log": list(self._office.log)}}

    def _suggestions(self, person: Person, threads: dict[str, str]) -> list[Suggestion]:
        office, thread = self._office, self._newest_thread()
        about = {"requester": ["/cancel"], "admin": ["/history", "/retry"]}.get(person.role, [])
        commands = [f"{command} {thread}" for command in about if thread]
        commands += {"approver": ["/pending"], "admin": ["/threads"], "requester": ["/status"]}.get(
            person.role, []
        )
        for_one_person = [f"/{name}" for name, flow in office.config.flows.items() if flow.self_approve]
        own = [
            example
            for example in office.examples
            if person.role == "requester" or (person.role == "approver" and example.label in for_one_person)
        ]
        return [*own, *(Suggestion(command, command) for command in [*commands, "/help"])]

    def _newest_thread(self) -> str | None:
        firsts = (
            message.text.partition("\n")[0]
            for user in self._office.users.values()
            for message in user.chat.messages
            if message.from_bot and message.text.startswith("📨")
        )
        found = filter(None, map(_RECEIVED.search, firsts))
        newest = max(found, key=lambda thread: int(thread[1]), default=None)
        return newest[0] if newest else None
