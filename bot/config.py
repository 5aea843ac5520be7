"""signoff.toml: groups, the payment policy, custom flows and pseudonymization rules."""

import hashlib
import io
import json
import os
import re
import tomllib
from collections.abc import Callable
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from dotenv import dotenv_values
from dotenv.parser import parse_stream
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    PrivateAttr,
    StrictBool,
    ValidationError,
    model_validator,
)

from bot.durations import DAY_S, Duration, PositiveDuration
from bot.problems import SetupError, first_problem, place
from bot.quorum import can_fill
from flows.payment.accounts import is_iban, parse_account
from flows.payment.bank.letters import bank_address, bank_text
from flows.payment.bank.payers import Address, Format, Payer
from flows.payment.names import clean
from flows.pseudonymize.spans import Rules
from flows.text import Refusal

ENV_FILE = Path(".env")
TEXT = "$text"  # in a template, stands for the typed words


def _currency(code: str) -> str:
    from flows.payment.amounts import is_currency  # late, so that the local commands start faster

    if not is_currency(code := code.strip().upper()):
        raise ValueError("must be an ISO 4217 currency code such as EUR")
    return code


def _unambiguous(amount: object) -> object:
    if isinstance(amount, str) and not re.fullmatch(r"\d+(\.\d\d?)?", amount.strip()):
        raise ValueError("must be a number such as 1500 or 1500.50, with no mark between the thousands")
    return amount


def _for_banks(read: Callable[..., str], *arguments: str) -> AfterValidator:
    def validate(text: str) -> str:
        try:
            return read(text, *arguments)
        except Refusal as refusal:
            raise ValueError(str(refusal)) from None

    return AfterValidator(validate)


def _iban(text: str) -> str:
    if not is_iban(account := parse_account(text)):
        raise ValueError("must be an IBAN")
    return account


def _payer_name(name: str) -> str:
    bank_text(name, "payee", polish=False)
    return clean(name, "payee")


Iban = Annotated[str, _for_banks(_iban)]
PayerName = Annotated[str, _for_banks(_payer_name)]
Currency = Annotated[str, AfterValidator(_currency)]
Amount = Annotated[Decimal, Field(ge=0, lt=10**14), BeforeValidator(_unambiguous)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Step(Section):
    group: str
    approvals: PositiveInt = 1


class Escalation(Section):
    after: PositiveDuration
    to: str


class Tier(Section):
    currency: Currency
    above: Amount
    steps: list[Step] = Field(min_length=1)
    confirm: bool = False
    escalate: Escalation | None = None


class Category(Section):
    requesters: str | None = None  # the group that may use it; without one, anyone may
    steps: list[Step] = Field(min_length=1)


class PostalAddress(Section):
    street: Annotated[str, _for_banks(bank_address, "street")] = ""
    number: Annotated[str, _for_banks(bank_address, "number")] = Field("", coerce_numbers_to_str=True)
    postcode: Annotated[str, _for_banks(bank_address, "postcode")] = ""
    town: Annotated[str, Field(pattern=r"\S"), _for_banks(bank_address, "town")]
    country: Annotated[str, _for_banks(bank_address, "country")]


class CompanyAccount(Section):
    name: PayerName
    iban: Iban
    currencies: tuple[Currency, ...] = ()
    format: Format = "pain.001.001.09"
    address: PostalAddress | None = None

    @property
    def payer(self) -> Payer:
        address = Address(**self.address.model_dump()) if self.address else None
        currencies = self.currencies or (("PLN",) if self.format == "elixir" else ())
        return Payer(self.name, self.iban, self.format, currencies, address)

    @model_validator(mode="after")
    def _check_elixir(self) -> Self:
        if self.format == "elixir" and (set(self.currencies) - {"PLN"} or not self.iban.startswith("PL")):
            raise ValueError("the format elixir is for PLN alone, from a Polish account")
        return self


def _one_for_each_currency(accounts: list[CompanyAccount]) -> list[CompanyAccount]:
    """Beside an Elixir account, another may have PLN for transfers abroad."""
    first: dict[tuple[str, bool], int] = {}
    for number, account in enumerate(accounts, 1):
        for currency in account.payer.currencies or ["every other currency"]:
            if (earlier := first.setdefault((currency, account.format == "elixir"), number)) != number:
                raise ValueError(
                    f"accounts {earlier} and {number} both pay {currency}. Give each its own currencies"
                )
    return accounts


class PaymentPolicy(Section):
    accounts: Annotated[list[CompanyAccount], AfterValidator(_one_for_each_currency)] = []
    tiers: list[Tier] = []
    slice_window: Duration = 7 * DAY_S
    categories: dict[str, Category] = {}

    @property
    def approvals(self) -> dict[str, object]:
        """The part that says who must approve what."""
        keys = {"tiers", "slice_window", *(["categories"] if self.categories else [])}
        return self.model_dump(mode="json", include=keys)


class Node(Section):
    """How one node's question is answered."""

    answer: Literal["text"] | None = None
    template: Any = None
    ask: Literal["approvers", "requester"] | None = None
    approve: Any = None
    reject: Any = None

    @property
    def takes_text(self) -> bool:
        return bool(self.answer or self.template)

    @property
    def state_template(self) -> object:
        """At a breakpoint, bare words are the next message."""
        return self.template or {"messages": [{"role": "user", "content": TEXT}]}

    @model_validator(mode="after")
    def _check_where_the_words_go(self) -> Self:
        if self.template is not None and TEXT not in repr(self.template):
            raise ValueError(f'its template must hold "{TEXT}" where the typed words go')
        if TEXT in repr([self.approve, self.reject]):
            raise ValueError(f"only a template takes {TEXT}, since Approve and Reject are one tap")
        return self


class CustomFlow(Section):
    graph: str
    description: str | None = Field(None, min_length=1, max_length=200)
    group: str | None = None
    approve: Any = "approved"
    reject: Any = None  # TOML has no null, so None means absent
    inputs: list[str] | None = None
    output: str | None = None
    may_change: list[str] = []
    nodes: dict[str, Node] = {}
    self_approve: StrictBool = False
    guard_time_travel: bool = True
    context: dict[str, Any] = {}
    timeout: PositiveDuration = 600
    max_steps: PositiveInt = 200
    retries: PositiveInt | None = None
    max_memory_mb: int = Field(1024, ge=150)  # a process starts at about 100
    max_state_mb: PositiveInt = 32
    max_store_mb: PositiveInt = 32
    LIMITS: ClassVar = ("timeout", "max_steps", "retries", "max_memory_mb", "max_state_mb", "max_store_mb")


class Hiding(Section):
    patterns: dict[Annotated[str, Field(pattern=r"^[A-Z][A-Z_]*$")], re.Pattern[str]] = {}
    always: tuple[Annotated[str, Field(min_length=1)], ...] = ()
    never: tuple[str, ...] = ()

    def rules(self) -> Rules:
        return Rules({kind: regex.pattern for kind, regex in self.patterns.items()}, self.always, self.never)


class Config(Section):
    groups: dict[str, list[PositiveInt]] = {}
    payment: PaymentPolicy = Field(default_factory=PaymentPolicy)
    flows: dict[str, CustomFlow] = {}
    pseudonymize: Hiding = Field(default_factory=Hiding)
    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @property
    def folder(self) -> Path:
        """Where the paths in the file start."""
        return self._folder

    @property
    def policy_id(self) -> str:
        """Names these groups and tiers in the audit trail."""
        policy = {"groups": self.groups, "payment": self.payment.approvals}
        return hashlib.sha256(
            json.dumps(policy, ensure_ascii=False, separators=(",", ":")).encode()
        ).hexdigest()[:8]

    @cached_property
    def requesting_groups(self) -> set[str]:
        """Those that only say who may use a category. Any other group makes its members approvers."""
        tiers, categories = self.payment.tiers, self.payment.categories.values()
        deciding = {
            *(step.group for tier in tiers for step in tier.steps),
            *(step.group for category in categories for step in category.steps),
            *(tier.escalate.to for tier in tiers if tier.escalate),
            *(flow.group for flow in self.flows.values()),
        }
        return {one.requesters for one in categories if one.requesters and one.requesters not in deciding}

    @model_validator(mode="after")
    def _check_tiers_and_flows(self) -> Self:
        seen = set()
        for number, tier in enumerate(self.payment.tiers):
            at = ("payment", "tiers", number)
            if (tier.currency, tier.above) in seen:
                raise ValueError(f"{place(at)}: a second tier above {tier.above} {tier.currency}")
            seen.add((tier.currency, tier.above))
            self._check_steps(tier.steps, *at)
            if tier.escalate:
                self._members(tier.escalate.to, *at, "escalate")
        for name, category in self.payment.categories.items():
            if not re.fullmatch(r"[^\W\d_][\w-]{0,23}", name) or name != name.lower():
                raise ValueError(f"payment.categories.{name}: a name is one word of up to 24 small letters")
            self._check_steps(category.steps, "payment", "categories", name)
            if category.requesters:
                self._members(category.requesters, "payment", "categories", name, "requesters")
        for name, flow in self.flows.items():
            if not re.fullmatch(r"[a-z][a-z0-9_]{0,23}", name):
                raise ValueError(f"flows.{name}: a name is up to 24 small letters, digits and underscores")
            if flow.group:
                self._members(flow.group, "flows", name)
        return self

    def _check_steps(self, steps: list[Step], *at: str | int) -> None:
        seats = []
        for index, step in enumerate(steps):
            members = self._members(step.group, *at, "steps", index)
            if step.approvals > len(members):
                raise ValueError(
                    f"{place((*at, 'steps', index))}: {step.approvals} approvals "
                    f"from the group {step.group}, which has {len(members)} members"
                )
            seats += [members] * step.approvals
        if not can_fill(seats):
            raise ValueError(f"{place(at)}: its steps need more different people than their groups have")

    def _members(self, group: str, *at: str | int) -> set[int]:
        if not self.groups.get(group):
            raise ValueError(f"{place(at)}: the group {group} is unknown or empty. Add it under [groups]")
        return set(self.groups[group])


def _float(text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2}\.\d\d0", text):  # how much of Europe writes thousands
        raise ValueError(f"{text} is ambiguous. Write {text.replace('.', '')} or {float(text):g}")
    return float(text)


def _read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeError:
        raise SetupError(f"{path}: isn't UTF-8. Save it again with that encoding") from None


def read_env_file(path: Path = ENV_FILE) -> dict[str, str | None]:
    """Refuses a line that would be skipped, since a default would then stand in for what was meant."""
    text = _read_text(path) if path.is_file() else ""
    for line in parse_stream(io.StringIO(text)):
        if line.error or (line.key and line.value is None):
            blank = line.original.string.removesuffix(line.original.string.lstrip()).count("\n")
            raise SetupError(f"{path}: line {line.original.line + blank} must look like NAME=value")
    return dotenv_values(stream=io.StringIO(text))


def read_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    try:
        config = Config.model_validate(tomllib.loads(_read_text(path), parse_float=_float))
    except OSError as error:
        raise SetupError(f"CONFIG_FILE: can't read {path}: {error.strerror}") from None
    except ValidationError as error:
        raise SetupError(": ".join(filter(None, (str(path), *first_problem(error))))) from None
    except ValueError as error:
        raise SetupError(f"{path}: {error}") from None
    config._folder = path.resolve().parent
    return config


def default_config_file() -> Path | None:
    return path if (path := Path("signoff.toml")).exists() else None


def config_path() -> Path | None:
    name = os.environ.get("CONFIG_FILE") or read_env_file().get("CONFIG_FILE")
    return Path(name) if name else default_config_file()


def load_config() -> Config:
    """The configuration alone, for commands that work without any other setting."""
    return read_config(config_path())
