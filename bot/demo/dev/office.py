"""The office of `signoff dev`. Its chats and data outlast the bot's process, which each save replaces."""

import asyncio
import os
import re
from collections import deque
from collections.abc import Set
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path

from bot.config import ENV_FILE, Config, read_config
from bot.demo.dev import watching
from bot.demo.dev.first_steps import required_config_file
from bot.demo.dev.process import BotProcess
from bot.demo.folder import FolderOffice
from bot.demo.provider import Provider
from bot.demo.suggestions import Suggestion
from bot.demo.telegram import Telegram
from bot.problems import SetupError

LOOK_S = 0.25
LINES_KEPT = 400
LINE_SHOWN = 2000
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class DevOffice(FolderOffice):
    def __init__(self, folder: Path, telegram: Telegram, provider: Provider) -> None:
        super().__init__(folder, telegram, provider)
        self.problem = ""
        self.examples: list[Suggestion] = []
        self.config = Config()
        self.log: deque[tuple[int, str]] = deque(maxlen=LINES_KEPT)  # numbered, to tell equal lines apart
        self._bot: BotProcess | None = None
        self._folders = {Path.cwd()}
        self._files = {ENV_FILE.resolve(), Path("signoff.toml").resolve()}
        self._stamps: watching.Stamps = {}

    def say(self, line: str) -> None:
        print(line, flush=True)
        self.log.append((self.log[-1][0] + 1 if self.log else 0, _COLOUR.sub("", line)[:LINE_SHOWN]))

    def skip_day(self) -> None:
        super().skip_day()
        if self._bot:
            self._bot.tell({"ahead_s": self.ahead_s})

    async def run_bot(self) -> None:
        """Until `close`."""
        spare = await BotProcess.spawn(self.say)
        self._stamps = await self._look()
        while not self._closing:
            self._interrupted.clear()
            self._bot = bot = spare
            try:
                async with asyncio.TaskGroup() as tasks:
                    started = asyncio.Event()
                    work = [tasks.create_task(self._run(bot, started)), tasks.create_task(self._watch())]
                    spawning = tasks.create_task(self._spare(started))
                    await self._interrupted.wait()
                    started.set()
                    for task in work:
                        task.cancel()
                spare = spawning.result()
            finally:
                self.bot_is_up = False
                await bot.stop()
        await spare.stop(gently=False)

    async def _spare(self, started: asyncio.Event) -> BotProcess:
        """Has its libraries imported before the next save, but doesn't slow the start under way."""
        await started.wait()
        return await BotProcess.spawn(self.say)

    async def _run(self, bot: BotProcess, started: asyncio.Event) -> None:
        try:
            self._read_files()
            bot.tell({"settings": self.settings(), "ahead_s": self.ahead_s})
            while "problem" not in (report := await bot.report()):
                self._follow(report["files"])
                self.examples = [Suggestion(**example) for example in report["examples"]]
                with suppress(TimeoutError):  # the next report says why
                    await self.prepare()
                self.bot_is_up, self.problem = True, ""
                self.say(
                    f"Ready: {', '.join(one.label for one in self.examples) or 'it has no flow of yours'}"
                )
                started.set()
            self._follow(report.get("files", []))
            raise SetupError(report["problem"])
        except SetupError as error:
            await bot.stop()  # so that its traceback comes first
            self.bot_is_up, self.problem = False, str(error)
            self.say(f"{error}\nSave a file to try again.")
            started.set()

    def _read_files(self) -> None:
        try:
            self.config_file = required_config_file()
            self._add(
                files={self.config_file, self.config_file.parent / ENV_FILE},
                folders={self.config_file.parent},
            )
            self.config = read_config(self.config_file)
        finally:
            self.fit(self.config)  # the page needs people even if the file doesn't load
        addresses = (flow.graph.rpartition(":")[0] for flow in self.config.flows.values())
        self._add(
            folders={(self.config.folder / at).resolve().parent for at in addresses if at.endswith(".py")}
        )

    def _follow(self, files: list[str]) -> None:
        self._add(files={Path(file).resolve() for file in files})

    def _add(self, files: Set[Path] = frozenset(), folders: Set[Path] = frozenset()) -> None:
        """Following a file is no change to it."""
        folders = {new for new in folders if not any(map(new.is_relative_to, self._folders))}
        self._stamps = watching.stamps(folders, files) | self._stamps
        self._files, self._folders = self._files | files, self._folders | folders

    async def _look(self) -> watching.Stamps:
        return await asyncio.to_thread(watching.stamps, self._folders, self._files)

    async def _watch(self) -> None:
        """Waits until the files have changed and are still again, since editors save in several steps."""
        latest = None
        while (now := await self._look()) != latest or now == self._stamps:
            latest = now
            await asyncio.sleep(LOOK_S)
        paths, self._stamps = watching.changed(self._stamps, now), now
        for path in paths:  # Python takes an edit of the same size within the same second for none
            with suppress(OSError):
                os.unlink(cache_from_source(str(path)))
        self.say(f"Reloading: {', '.join(os.path.relpath(path) for path in paths[:5])} changed")
        self._interrupted.set()
