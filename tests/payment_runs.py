"""For tests of due dates, company accounts and the white list."""

from datetime import UTC, date, datetime, timedelta
from functools import cache
from importlib.resources import files
from xml.etree.ElementTree import fromstring

import xmlschema
from aiohttp import web

from bot.demo.loopback import LoopbackServer
from bot.engine import threads
from bot.payments.flow import request_for
from bot.payments.setup import rail_for
from flows.payment.bank import days

NIP = "PL5265877635"
KSEF = "5265877635-20250826-0100001AF629-AF"
OUR_PLN, OUR_EUR = "PL27114020040000300201355387", "DE02120300000000202051"
ACCOUNTS = f"""
[[payment.accounts]]
name = "Example sp. z o.o."
iban = "{OUR_PLN}"
currencies = ["PLN"]
format = "elixir"

[[payment.accounts]]
name = "Example sp. z o.o."
iban = "{OUR_EUR}"
currencies = ["EUR", "USD"]
address = {{ street = "Prosta", number = "1", postcode = "00-001", town = "Łódź", country = "PL" }}
"""


def payment(amount, payee, account, currency="EUR", due=None, **fields):
    dated = {"due": str(due)} if due else {}
    usual = {"amount": f"{amount}.00", "currency": currency, "payee": payee, "account": account, "title": ""}
    return usual | dated | fields


async def requests(office, *payments):
    """Anna's request, of several payments as a batch. Returns its thread's id."""

    def start(tx):
        fitted = map(rail_for(tx.settings, tx.config).fit, payments)
        request = request_for(tx.vault, dict(enumerate(fitted, 2 if payments[1:] else 0)))
        origin = {"chat_id": office.anna.id, "topic": None, "message_ids": []}
        return threads.start(tx, tx.flows["pay"], office.anna.id, origin, request).id

    thread = await office.engine.write(start)
    await office.settled()
    return thread


async def approved(office, *payments):
    await office.bob.approves(thread := await requests(office, *payments))
    return thread


async def reaches(office, day, hour=9):
    then = datetime(day.year, day.month, day.day, hour, tzinfo=UTC)
    await office.waits(f"{round(then.timestamp() - office.clock()) + 1}s")


async def calendar(office):
    """Moves on to a Monday with no bank holiday for five weeks. Returns the date of any day from it."""
    today = datetime.fromtimestamp(office.clock(), UTC).date()
    monday = date(today.year + 1, 6, 28)  # past Corpus Christi, and well before 15 August
    monday += timedelta(-monday.weekday() % 7)
    assert days.after(monday, "PLN") == monday + timedelta(1)
    await reaches(office, monday)
    return lambda count: monday + timedelta(count)


class WhiteList(LoopbackServer):
    """Lists every account but the `unlisted`. A `fault` takes the place of its answers."""

    def __init__(self):
        super().__init__()
        self.calls, self.unlisted, self.fault = [], set(), None
        self.route("GET", "/api/check/nip/{nip}/bank-account/{nrb}", self._check)

    async def _check(self, request):
        self.calls.append(
            (request.match_info["nip"], nrb := request.match_info["nrb"], request.query["date"])
        )
        if self.fault:
            return await self.fault()
        answer = "NIE" if f"PL{nrb}" in self.unlisted else "TAK"
        return web.json_response(
            {"result": {"accountAssigned": answer, "requestId": f"proof-{len(self.calls)}"}}
        )


def texts(data, path):
    return [element.text for element in fromstring(data).iterfind(".//{*}" + path.replace("/", "/{*}"))]


@cache
def schema(version):
    return xmlschema.XMLSchema(str(files("sepaxml") / "schemas" / f"pain.001.001.{version}.xsd"))
