"""What pseudonymization hands to the bot: its flow, commands and buttons, and its detectors."""

import asyncio
from collections.abc import Sequence

from bot.chat.turn import Command, Door, Routes
from bot.config import Config
from bot.documents import commands, endpoints, finds
from bot.documents.flow import DocumentFlow
from bot.engine.processes import Processes
from bot.settings import Settings
from flows.pseudonymize import document, masking
from flows.text import _

ROUTES = Routes(
    commands={
        "pseudonymize": Command(
            commands.pseudonymize,
            "requester",
            _("Hide the personal data in a text or file"),
            _("TEXT"),
            starts_thread=True,
            takes_files=True,
            file_button=_("🕶 Pseudonymize"),
        ),
        "restore": Command(commands.restore, "requester", _("Put the originals back"), _("[THREAD] TEXT")),
    },
    buttons={
        "erase": (commands.erase, "requester"),
        "fix": (finds.fix, "approver"),
        "finds": (finds.open_list, "approver"),
        "listed": (finds.in_list, "approver"),
    },
    dialogues={commands.AWAITED: commands.typed},
)
ENDPOINTS = endpoints.ENDPOINTS


def door(settings: Settings, config: Config) -> Door:
    return Door(DocumentFlow(), ROUTES)


class Detectors:
    """The engine's Masker."""

    def __init__(self, config: Config, processes: Processes) -> None:
        self._rules, self._processes = config.pseudonymize.rules(), processes

    async def error(self, words: str) -> str:
        return await asyncio.to_thread(masking.mask, words, names=False)

    async def data[T](self, data: T) -> T:
        masked: T = await self._processes.run(masking.mask_data, data, self._rules)
        return masked

    async def rejoin(self, parts: Sequence[str]) -> str:
        return await self._processes.run(document.join_parts, parts)
