"""Poland's white list, which says whether an account is one that a VAT payer has registered."""

import asyncio
import json
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

from flows.payment.payment import Payment, is_domestic_pln
from flows.text import Text, _, calendar_day

if TYPE_CHECKING:  # it is imported late, so that the local commands start faster
    from aiohttp import ClientSession

log = logging.getLogger(__name__)

LIMIT_PLN = Decimal(15_000)  # above it, paying to another account has consequences in tax
CALL_S, ALL_CALLS_S = 3, 10  # a card waits for them
PARALLEL_CALLS = 4
REPLY_LIMIT_BYTES = 1 << 16
_REQUEST_ID = re.compile(r"[!-~]{1,64}")


class Pair(NamedTuple):
    nip: str
    account: str


class Answer(NamedTuple):
    is_listed: bool
    request_id: str  # the proof of having asked


class Verdict(NamedTuple):
    day: str
    pair: Pair | None  # None if the payee's NIP isn't known
    answer: Answer | None

    @property
    def is_proof(self) -> bool:
        return bool(self.answer and self.answer.is_listed)

    @property
    def is_refusal(self) -> bool:
        return bool(self.answer and not self.answer.is_listed)

    @property
    def text(self) -> Text:
        if not self.pair:
            return _("White list: not checked, since the payee's NIP isn't known")
        if not self.answer:
            return _("White list: not checked, since it couldn't be reached or is over its limit")
        nip, day, proof = self.pair.nip, calendar_day(self.day), self.answer.request_id
        if self.answer.is_listed:
            return _(
                "White list: TAK, the account is listed for NIP {nip} ({day}, {id})",
                nip=nip,
                day=day,
                id=proof,
            )
        return _(
            "White list: NIE, the account is not listed for NIP {nip} ({day}, {id})",
            nip=nip,
            day=day,
            id=proof,
        )


def matters(payment: Payment) -> bool:
    """The limit is on the whole invoice, also where it is paid in parts."""
    whole = Decimal(payment.get("net", 0)) + Decimal(payment.get("vat", 0))
    return is_domestic_pln(payment) and max(whole, Decimal(payment["amount"])) > LIMIT_PLN


async def ask(root_url: str, pairs: Sequence[Pair], day: str) -> dict[Pair, Answer]:
    """As many as it answers in time, first ones first."""
    import aiohttp

    async def work_through(session: ClientSession, waiting: Iterator[Pair]) -> None:
        try:
            for pair in waiting:
                if answer := await _ask_one(session, root_url, pair, day):
                    answers[pair] = answer
        except (
            aiohttp.ClientError,
            TimeoutError,
            ValueError,
            LookupError,
            TypeError,
            RecursionError,
        ) as error:
            log.warning("the white list gave no answer (%s)", type(error).__name__)  # its text holds the NIP

    answers: dict[Pair, Answer] = {}
    proxied = root_url.startswith("https://")
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(CALL_S), trust_env=proxied) as session:
        with suppress(TimeoutError):
            async with asyncio.timeout(ALL_CALLS_S):
                waiting = iter(pairs)
                await asyncio.gather(*(work_through(session, waiting) for _one in pairs[:PARALLEL_CALLS]))
    return answers


async def _ask_one(session: ClientSession, root_url: str, pair: Pair, day: str) -> Answer | None:
    root = root_url.rstrip("/").removesuffix("/api")
    url = f"{root}/api/check/nip/{pair.nip}/bank-account/{pair.account.removeprefix('PL')}"
    async with session.get(url, params={"date": day}, allow_redirects=False) as response:
        if response.status == 400:  # about this pair alone
            return None
        response.raise_for_status()
        reply = b""
        async for part in response.content.iter_any():
            if len(reply := reply + part) > REPLY_LIMIT_BYTES:
                raise ValueError("too long")
    result = json.loads(reply)["result"]
    if not _REQUEST_ID.fullmatch(result["requestId"]):
        raise ValueError("no proof")
    return Answer({"TAK": True, "NIE": False}[result["accountAssigned"]], result["requestId"])
