"""Tells the admins of trouble with Telegram, which tends to repeat, without flooding them."""

from collections.abc import Hashable

from bot.engine import outbox
from bot.engine.core import Engine
from bot.rates import Allowance
from bot.store.database import retry_while_unavailable
from flows.text import Text

QUIET_S = 3600


class Alarms:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._allowance = Allowance(1, QUIET_S)

    async def ring(self, kind: Hashable, text: Text) -> None:
        if self._allowance.take(kind):
            await retry_while_unavailable(
                lambda: self._engine.write(lambda tx: outbox.tell(tx, tx.people.admins, text))
            )
