"""Takes a safeguard out of the running bot, to show that the campaign notices."""

import secrets
from contextlib import suppress

from telegram.error import TelegramError

from bot.chat.intake import Intake
from bot.engine import decisions
from bot.store import tables
from flows.payment.rails.http import HttpRail


def _send_a_new_key_each_time():
    post = HttpRail._post
    HttpRail._post = lambda self, entry: post(self, entry._replace(key=secrets.token_hex(16)))


def _confirm_before_storing():
    store = Intake.store

    async def confirm_first(self, updates):
        while updates:
            with suppress(TelegramError):
                await self._bot.do_api_request("getUpdates", {"offset": updates[-1]["update_id"] + 1})
                break
        await store(self, updates)

    Intake.store = confirm_first


def _let_every_tap_decide():
    find = decisions.find

    def as_if_open(tx, token, person_id):
        question = find(tx, token, person_id)
        if question.state in ("approved", "rejected"):
            tx.update(tables.questions, {"id": question.id}, state="open", expires_at=tx.now + 60)
            tx.delete(tables.votes, question_id=question.id)
        return find(tx, token, person_id)

    decisions.find = as_if_open


REMOVALS = {
    "idempotency-key": _send_a_new_key_each_time,
    "store-before-confirm": _confirm_before_storing,
    "single-use-decision": _let_every_tap_decide,
}
