"""Tells the admins of work that was cut short."""

import logging

from bot.engine import outbox
from bot.engine.core import Engine, Tx
from bot.store.database import retry_while_unavailable
from flows.text import Text, _, join

log = logging.getLogger(__name__)


async def over_limit(engine: Engine, sender_id: int | None, refusal: Text) -> None:
    def tell(tx: Tx) -> None:
        if sender_id:
            what = _("⚠️ I gave up on a file or text from {name}.", name=tx.people.name_and_id(sender_id))
        else:
            what = _("⚠️ I gave up on looking for personal data in a long text.")
        outbox.tell(tx, tx.people.admins, join([what, refusal]))

    log.warning("a job for %s passed a limit", sender_id or "the bot")
    await retry_while_unavailable(lambda: engine.write(tell))
