"""Safeguards that can be taken out, to show that the machine notices."""

from unittest.mock import patch

WITHOUT = {
    "gate": lambda: patch("bot.payments.grounds.why_gone", lambda *_args, **_options: {}),
    "card-version": lambda: patch("bot.engine.decisions.refresh_if_stale", lambda *_args: None),
    "due-date": lambda: patch("bot.payments.ledger.pay_day", lambda _payment: None),
    "take-back": lambda: patch("bot.payments.register.take_back", lambda *_args: None),
}
