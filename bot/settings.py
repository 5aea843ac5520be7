"""Settings, from the environment or `.env`. `.env.example` explains each one."""

import base64
import re
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from tzlocal import get_localzone

from bot.config import ENV_FILE, Amount, Currency, default_config_file, read_env_file
from bot.durations import Duration, PositiveDuration
from bot.hosts import is_loopback
from bot.problems import SetupError
from flows.payment.accounts import is_iban, parse_account
from flows.payment.names import clean
from flows.text import Refusal

POSTGRES_SCHEMES = ("postgresql://", "postgres://")
PLAIN_CAUSES = {
    "bool_parsing": "must be true or false",
    "int_parsing": "must be a whole number",
    "zoneinfo_str": "must be a time zone such as Europe/Warsaw",
}


def _split_ids(ids: object) -> object:
    if not isinstance(ids, str):
        return ids
    if not re.fullmatch(r"[0-9,;\s]*", ids):
        raise ValueError("must be Telegram user ids, such as 123456,234567. The bot tells a stranger theirs")
    return re.findall(r"\d+", ids)


def _web_address(url: str) -> str:
    with suppress(ValueError):  # its text quotes the address, which may hold a password
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise ValueError("must be an address such as https://example.com/path")


def _https_or_loopback(url: str) -> str:
    parts = urlsplit(_web_address(url))
    if parts.scheme == "http" and not is_loopback(parts.hostname or ""):
        raise ValueError("must start with https://, since plain http is for loopback only")
    return url


def key_bytes(key: str) -> bytes:
    if not re.fullmatch(r"[\w-]{43}=?", key := key.strip(), re.ASCII):
        raise ValueError("must be 32 bytes in URL-safe base64")
    return base64.urlsafe_b64decode(key[:43] + "=")


def wrong_settings(error: ValidationError) -> dict[str, str]:
    """A line for each, by field. It leaves the value out, which may be secret."""
    lines = {}
    for problem in error.errors():
        cause = problem["msg"].removeprefix("Value error, ").replace("Input should be", "must be")
        # A rule that spans two settings names the missing one itself.
        name, cause = (str(problem["loc"][0]), cause) if problem["loc"] else cause.split(": ", 1)
        lines[name.lower()] = f"{name.upper()}: {PLAIN_CAUSES.get(problem['type'], cause)}"
    return lines


Ids = Annotated[list[Annotated[int, Field(gt=0, lt=2**53)]], NoDecode, BeforeValidator(_split_ids)]
SecureUrl = Annotated[str, AfterValidator(_https_or_loopback)]
Port = Annotated[int, Field(gt=0, lt=65536)]


class Settings(BaseSettings):
    """Durations are given as text such as "30s", and held in seconds."""

    model_config = SettingsConfigDict(
        env_file=ENV_FILE, env_file_encoding="utf-8-sig", env_ignore_empty=True, extra="ignore", frozen=True
    )

    telegram_bot_token: str = Field(default="", repr=False)  # required by the commands that call Telegram
    telegram_api_url: Annotated[str, AfterValidator(_web_address)] = "https://api.telegram.org"
    telegram_pacing: bool = True
    webhook_url: SecureUrl | None = None
    webhook_host: str = "127.0.0.1"
    webhook_port: Port = 8080
    admin_ids: Ids = []
    approver_ids: Ids = []
    requester_ids: Ids = []
    accountant_ids: Ids = []
    flood_limit: PositiveInt = 600
    data_dir: Path = Path("data")
    database_url: str | None = Field(default=None, repr=False)
    encryption_key: str | None = Field(default=None, repr=False)
    config_file: Path | None = Field(default_factory=default_config_file)
    default_currency: Currency = "EUR"
    approval_threshold: Amount = Decimal(1000)
    auto_pay_limit: Amount | None = None
    payment_url: SecureUrl | None = None
    payment_secret: str | None = Field(default=None, repr=False)
    payment_timeout: PositiveDuration = Field(default="30s")  # type: ignore[assignment]
    payer_name: str | None = None
    payer_iban: str | None = None
    bank_file_version: Literal["09", "03"] = "09"
    white_list_url: SecureUrl | None = None
    export_dir: Path | None = None
    sweep_interval: PositiveDuration = Field(default="30s")  # type: ignore[assignment]
    retry_delay: Duration = Field(default="30s")  # type: ignore[assignment]
    retry_limit: PositiveInt = 10
    remind_after: PositiveDuration = Field(default="4h")  # type: ignore[assignment]
    approval_timeout: PositiveDuration = Field(default="7d")  # type: ignore[assignment]
    retention: Duration = Field(default="30d")  # type: ignore[assignment]
    invoice_retention: PositiveDuration = Field(default="2200d")  # type: ignore[assignment]
    timezone: ZoneInfo = Field(default_factory=get_localzone)
    metrics_port: Port | None = None
    api_port: Port | None = None
    api_host: str = "127.0.0.1"

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        read_env_file()
        try:
            return cls(**overrides)
        except ValidationError as error:
            raise SetupError(next(iter(wrong_settings(error).values()))) from None

    @classmethod
    def only(cls, **values: Any) -> Self:
        """These values and the defaults, whatever the environment and the working folder hold."""
        settings = cls.__new__(cls)
        cls.__pydantic_validator__.validate_python({"config_file": None, **values}, self_instance=settings)
        return settings

    @property
    def token(self) -> str:
        if not self.telegram_bot_token:
            raise SetupError("TELEGRAM_BOT_TOKEN: is required. Get one from @BotFather and run: signoff init")
        return self.telegram_bot_token

    @field_validator("telegram_bot_token")
    @classmethod
    def _token(cls, token: str) -> str:
        if token and not re.fullmatch(r"\d+:[\w-]+", token, re.ASCII):
            raise ValueError("must look like 123456:ABC-DEF, as @BotFather gave it")
        return token

    @field_validator("encryption_key")
    @classmethod
    def _key(cls, key: str | None) -> str | None:
        if key is not None:
            key_bytes(key)
        return key

    @field_validator("database_url")
    @classmethod
    def _database(cls, url: str | None) -> str | None:
        if url and not url.startswith(POSTGRES_SCHEMES):
            raise ValueError("must start with postgresql://. Leave it unset for SQLite in DATA_DIR")
        return url

    @field_validator("payment_secret")
    @classmethod
    def _secret(cls, secret: str | None) -> str | None:
        if secret and not re.fullmatch(r"whsec_([A-Za-z0-9+/]{4})+([A-Za-z0-9+/]{2,3}={0,2})?", secret):
            raise ValueError("must be whsec_ followed by base64")
        return secret

    @field_validator("payer_name", "payer_iban")
    @classmethod
    def _payer(cls, text: str | None, field: Any) -> str | None:
        try:
            if text is None or field.field_name == "payer_name":
                return text and clean(text, "payee")
            if is_iban(account := parse_account(text)):
                return account
        except Refusal as refusal:
            raise ValueError(str(refusal)) from None
        raise ValueError("must be an IBAN")

    @model_validator(mode="after")
    def _signed_payments(self) -> Self:
        if self.payment_url and not self.payment_secret:
            raise ValueError("PAYMENT_SECRET: is required with PAYMENT_URL")
        if self.payment_secret and not self.payment_url:
            raise ValueError("PAYMENT_URL: is required with PAYMENT_SECRET")
        return self
