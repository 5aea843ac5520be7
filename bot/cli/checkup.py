"""The doctor's checks. Each reports and lets the others run, and none changes anything."""

import asyncio
import os
import time
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError
from sqlalchemy import Connection, create_engine
from telegram import Bot
from telegram.error import BadRequest, Forbidden, TelegramError

from bot.app import load
from bot.chat import webhook
from bot.chat.client import reason, signed_in
from bot.config import ENV_FILE, Config, read_config, read_env_file
from bot.engine import tokens
from bot.engine.core import Tx
from bot.findings import Findings
from bot.hosts import is_loopback
from bot.problems import SetupError
from bot.settings import Settings, wrong_settings
from bot.store import opening, retirement, tables, vault
from bot.store.database import REVISIONS
from flows.text import Reader

PARALLEL_CALLS = 10
WEBHOOK_PORTS = (None, 80, 88, 443, 8443)  # a self-hosted server in local mode takes any
PROVIDER = ("payment_url", "payment_secret")  # neither is valid without the other


def _can_create(path: Path) -> bool:
    nearest = next(folder for folder in (path.absolute(), *path.absolute().parents) if os.path.exists(folder))
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)


class Checkup(Findings):
    def __init__(self) -> None:
        super().__init__()
        self._env_file = read_env_file()  # without it, every other finding could be wrong
        self._settings = self._read_settings()
        self._own_webhook: str | None = None
        self._webhook_refusal: str | None = None

    async def run(self) -> None:
        self._check_env_file()
        config = self._check_config()
        self._flows = load(self._settings, (config or Config()).model_copy(update={"flows": {}}))[0]
        for flow in self._flows.values():
            flow.check_settings(self, self._settings)
        self._check_api()
        people = self._check_data(config)
        if self.can_check("token", "telegram_bot_token", "telegram_api_url"):
            with self.check("token"):
                async with signed_in(self._settings) as bot:
                    self.ok("token", f"belongs to @{bot.username}")
                    await self._check_reach(bot, people)
                    if self.can_check("updates", "webhook_url"):
                        await self._check_updates(bot)

    def _read_settings(self) -> Settings:
        defaults: dict[str, Any] = {}
        while True:
            try:
                settings = Settings(**defaults)
                break
            except ValidationError as error:
                for wrong, line in wrong_settings(error).items():
                    self.fail("settings", line)
                    for name in PROVIDER if wrong in PROVIDER else [wrong]:
                        defaults[name] = Settings.model_fields[name].get_default(call_default_factory=True)
        self._wrong = set(defaults)
        if not defaults:
            self.ok("settings", "all are valid")
        return settings

    def _check_env_file(self) -> None:
        known = [name.upper() for name in Settings.model_fields]
        for name in map(str.upper, self._env_file):
            if name not in known and (meant := get_close_matches(name, known, 1, 0.85)):
                self.note("settings", f".env has {name}, which is no setting. Did you mean {meant[0]}?")
        if self._env_file:
            self._check_private("settings", ENV_FILE)

    def _check_api(self) -> None:
        host, port = self._settings.api_host, self._settings.api_port
        others = (self._settings.metrics_port, self._settings.webhook_url and self._settings.webhook_port)
        if port and port in others:
            self.fail("api", f"API_PORT: {port} is also METRICS_PORT or WEBHOOK_PORT. Choose another")
        elif port and is_loopback(host):
            self.ok("api", f"is to listen on {host}:{port}")
        elif port:
            self.note("api", f"is to listen on {host}:{port} in plain http. Let only your TLS proxy reach it")

    def _check_tokens(self, tx: Tx, config: Config) -> None:
        for token in (found := tokens.unrevoked(tx)):
            if not tokens.works(tx, token):
                self.note("api", f"the owner of the token {token.name} has no role. Revoke the token")
            for name in sorted(set(token.flows) - {*self._flows, *config.flows}):
                self.note("api", f"the token {token.name} is for the flow {name}, which is gone")
        if found and not self._settings.api_port:
            self.note("api", "there are tokens, but no API. Set API_PORT")

    def _check_private(self, topic: str, path: Path) -> None:
        if path.stat().st_mode & 0o077:
            self.note(topic, f"other users can read {path}. Run: chmod 600 {path}")

    def _check_config(self) -> Config | None:
        config = None
        with self.check("policy"):
            config = read_config(self._settings.config_file)
        if config and config.flows:
            self._check_flows(config)
        return config

    def _check_flows(self, config: Config) -> None:
        for name, entry in config.flows.items():
            with self.check("flows"):  # one at a time, so that each broken one is named
                flows, _routes = load(self._settings, config.model_copy(update={"flows": {name: entry}}))
                self.ok("flows", f"/{name} loads")
                flows[name].check_settings(self, self._settings)
                if self._settings.api_port and (why := flows[name].closed_to_programs):
                    self.note("flows", Reader().show(why))

    def _check_data(self, config: Config | None) -> dict[int, str]:
        """Returns the approvers and admins, by id."""
        settings = self._settings
        if not self.can_check("database", "database_url", "encryption_key"):
            return {}
        revision = None
        with self.check("database"):
            if not settings.database_url and not _can_create(settings.data_dir):
                raise SetupError(f"DATA_DIR: make {settings.data_dir} a folder that this user can write to")
            if revision := opening.stored_format(settings):
                with opening.plain(settings) as connection:
                    retirement.refuse_if_retired(connection)
                    if not settings.database_url:
                        self._check_pages(connection)
                    self.ok("database", opening.place(settings))
                    with self.check("key"):
                        opened = vault.read_vault(connection, settings)
                        self._found_key("opens the data")
                        if revision == REVISIONS[-1]:
                            connection.dialect.vault = opened  # type: ignore[attr-defined]
                            return self._check_people(connection, opened, config)
                        self.note("database", "is from an older version. Back it up: a start upgrades it")
            else:
                self.ok("database", f"none yet. The first start makes it in {opening.place(settings)}")
                self._check_unused_key()
        return {} if revision else self._check_configured_people(config)

    def _check_pages(self, connection: Connection) -> None:
        if connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
            raise SetupError("DATA_DIR: the database is damaged. Stop the bot, and run: signoff recover FILE")

    def _found_key(self, verdict: str) -> None:
        if self._settings.encryption_key:
            self.ok("key", f"ENCRYPTION_KEY {verdict}")
        else:
            self.ok("key", f"{vault.key_file()} {verdict}. Keep a copy of it somewhere else")
            self._check_private("key", vault.key_file())

    def _check_unused_key(self) -> None:
        with self.check("key"):
            if self._settings.encryption_key or vault.key_file().exists():
                vault.operator_key(self._settings, may_create=False)
                self._found_key("is well formed")
                return
            vault.check_key_place(self._settings)
            if not _can_create(vault.key_file().parent):
                raise SetupError(f"ENCRYPTION_KEY: set it, since {vault.key_file()} can't be made")
            self.ok("key", f"none yet. The first start makes {vault.key_file()}")

    def _check_configured_people(self, config: Config | None) -> dict[int, str]:
        """With no database, only the settings give roles."""
        with create_engine("sqlite://").connect() as blank:
            tables.people.create(blank)
            tables.facts.create(blank)
            tables.tokens.create(blank)
            return self._check_people(blank, vault.Vault({0: b""}), config)

    def _check_people(
        self, connection: Connection, keys: vault.Vault, config: Config | None
    ) -> dict[int, str]:
        tx = Tx(self._settings, config or Config(), self._flows, connection, keys, time.time())
        people = tx.people
        self._own_webhook, self._webhook_refusal = tx.fact(webhook.OWN), tx.fact(webhook.REFUSAL)
        if config and self.can_check("people", "admin_ids", "approver_ids"):
            if not people.admins:
                self.note("people", "there is no admin. signoff init prints a link for one")
            if not people.approvers:
                self.fail("people", "there is no approver. Send /invite approver, or set APPROVER_IDS")
            for flow in self._flows.values():
                flow.check_data(self, tx)
            self._check_tokens(tx, config)
        return dict.fromkeys(people.admins, "admin") | dict.fromkeys(people.approvers, "approver")

    async def _check_reach(self, bot: Bot, people: dict[int, str]) -> None:
        calls = asyncio.Semaphore(PARALLEL_CALLS)

        async def reach(person_id: int, role: str) -> bool:
            report = self.fail if role == "approver" else self.note
            try:
                async with calls:
                    # No message, but refused just as one would be. getChat works on a blocked chat.
                    return await bot.send_chat_action(person_id, "typing")
            except (Forbidden, BadRequest) as error:
                fix = f"They must open https://t.me/{bot.username} and tap Start, or unblock the bot"
                report("people", f"{role} {person_id} can't be reached ({reason(error)}). {fix}")
            except TelegramError as error:
                report("people", f"{role} {person_id} wasn't checked ({reason(error)}). Try again")
            return False

        reached = await asyncio.gather(*(reach(*person) for person in sorted(people.items())))
        if reached and all(reached):
            self.ok("people", "every approver and admin can be reached")

    async def _check_updates(self, bot: Bot) -> None:
        try:
            info = await bot.get_webhook_info()
        except TelegramError as error:
            self.fail("updates", f"the webhook wasn't checked ({reason(error)}). Try again")
            return
        wanted = self._settings.webhook_url
        if info.url and info.url not in (wanted, self._own_webhook):
            self.fail("updates", webhook.foreign(info.url))
        elif not wanted:
            self.ok(
                "updates", "by polling, once a start has removed the webhook" if info.url else "by polling"
            )
        elif info.url != wanted:
            self._explain_missing_webhook(wanted)
        elif cause := webhook.delivery_error(bot, info):
            self.fail("updates", f"Telegram can't deliver to WEBHOOK_URL: {cause}")
        else:
            self.ok("updates", f"by the webhook at {webhook.host(wanted)}")

    def _explain_missing_webhook(self, wanted: str) -> None:
        self_hosted = webhook.host(self._settings.telegram_api_url) != "api.telegram.org"
        if self._webhook_refusal:
            self.fail("updates", f"WEBHOOK_URL: Telegram refused it at the last try: {self._webhook_refusal}")
        elif wanted == self._own_webhook:
            self.fail("updates", "the webhook was removed. Stop any copy that polls, and restart the bot")
        elif urlsplit(wanted).port not in WEBHOOK_PORTS:
            report = self.note if self_hosted else self.fail
            report(
                "updates", "WEBHOOK_URL: Telegram's own server delivers only to ports 443, 80, 88 and 8443"
            )
        else:
            self.note("updates", "the webhook is not set yet. The next start sets it")
