"""The bot behind the fixture. It has an event loop on a thread of its own, so that a test needs none."""

import asyncio
import threading
import warnings
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from bot.app import running
from bot.config import read_config
from bot.demo.folder import FolderOffice
from bot.demo.provider import Provider
from bot.demo.quiet import is_busy
from bot.demo.telegram import Telegram
from bot.demo.testing.nodes import ThreadServer, by_module_names, graphs_environment
from bot.engine.core import Engine, Tx
from bot.engine.nodes import forks
from bot.engine.sweeps import Sweeps
from bot.settings import Settings
from bot.store.tables import threads

LOOK_S = 0.003
STOP_S = 15
# Only `skip` makes time pass, so that a slow machine changes no outcome.
STILL = {"sweep_interval": "1000d", "retry_delay": "10m"}


class Bot:
    def __init__(self, config_file: Path, folder: Path) -> None:
        self.office = FolderOffice(folder, Telegram(), Provider())
        self.office.config_file = config_file
        self._config = read_config(config_file)
        self.office.fit(self._config)
        self.patience_s = 60.0
        # bot/chat/receiving.py does this on import, but pytest resets the filters for each test.
        warnings.filterwarnings("ignore", "Please use 'Bot.getUpdates'")
        self._opened: Future[tuple[asyncio.AbstractEventLoop, Engine]] = Future()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._live, name="signoff", daemon=True)

    def _live(self) -> None:
        try:
            with patch.object(forks, "SERVER", ThreadServer()), graphs_environment(self._config):
                asyncio.run(self._serve())
        except Exception as error:
            if self._opened.done():
                raise
            self._opened.set_exception(error)

    async def _serve(self) -> None:
        office = self.office
        async with office.telegram, office.provider:
            settings = Settings.only(**office.settings() | STILL)
            async with running(settings, office.now, by_module_names(self._config)) as engine:
                await office.prepare()
                self._opened.set_result((asyncio.get_running_loop(), engine))
                await self._closing.wait()

    def close(self) -> None:
        if self._thread.is_alive():
            with suppress(Exception):  # it never opened, and the test has heard why
                self._opened.result(STOP_S)[0].call_soon_threadsafe(self._closing.set)
            self._thread.join(STOP_S)

    def _call[T](self, work: Callable[[Engine], Coroutine[object, object, T]]) -> T:
        """The first call starts the bot, so that a test can patch things before its graph loads."""
        if not self._thread.ident:
            self._thread.start()
        loop, engine = self._opened.result()
        try:
            return asyncio.run_coroutine_threadsafe(work(engine), loop).result(self.patience_s)
        except TimeoutError:
            raise TimeoutError(
                f"The bot is still busy after {self.patience_s:g} s. For a slow node, raise patience_s."
            ) from None

    def read[T](self, work: Callable[[Tx], T]) -> T:
        return self._call(lambda engine: engine.read(work))

    def act[T](self, action: Callable[[], T]) -> T:
        """Does something on a phone, and waits for all that follows from it."""

        async def acting(engine: Engine) -> T:
            done = action()
            await self._settled(engine)
            return done

        return self._call(acting)

    def skip(self, seconds: float) -> None:
        async def skipping(engine: Engine) -> None:
            self.office.ahead_s += seconds
            sweeps = Sweeps(engine)
            await sweeps.chase()
            await sweeps.retry()
            await self._settled(engine, retries=True)
            await sweeps.purge()

        self._call(skipping)

    async def _settled(self, engine: Engine, *, retries: bool = False) -> None:
        def has_work(tx: Tx) -> bool:
            return is_busy(tx) or (retries and bool(tx.count(threads.c.due_at <= tx.now)))

        while len(self.office.telegram.api.updates) or await engine.read(has_work):
            await asyncio.sleep(LOOK_S)
