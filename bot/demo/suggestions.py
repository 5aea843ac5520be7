"""What each phone offers to send. The page puts the first few up front."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from bot.demo import invoices
from bot.demo.office import BOB, MAYA, SAM, Office, Person
from bot.demo.samples import ACME_IBAN

_THREAD = re.compile(r"\b(pay|doc|order)-([0-9]+)\b")


class Suggestion(NamedTuple):
    label: str
    text: str
    sample: str | None = None  # the name of a file to attach


def latest_threads(office: Office) -> dict[str, str]:
    """The newest thread id that the bot has mentioned, by flow, and under "any" of them all."""
    mentions = {
        (int(found[2]), found[1])
        for user in office.users.values()
        for message in user.chat.messages
        if message.from_bot
        for found in _THREAD.finditer(message.text.partition("\n")[0])
    }
    latest = {}
    for number, flow in sorted(mentions):
        latest[flow] = latest["any"] = f"{flow}-{number}"
    return latest


def suggestions(person: Person, threads: dict[str, str], office: Office) -> list[Suggestion]:
    match person.role:
        case "requester":
            return _for_requester(threads)
        case "approver":
            return _for_approver(person, office)
        case "admin":
            return _for_admin(threads, office)
    return [*_commands("/start", "/help"), Suggestion("Pay 45", "/pay 45 Acme GmbH for stamps")]


def _for_requester(threads: dict[str, str]) -> list[Suggestion]:
    offered = [
        Suggestion("Send an invoice", "/pay", invoices.USUAL),
        Suggestion("Pay 300", "/pay 300 Acme GmbH for toner"),
        Suggestion("Pay 80", "/pay 80 Acme GmbH for paper"),
        Suggestion("Pseudonymize a PDF", "/pseudonymize", "contract.pdf"),
        Suggestion(
            "Pseudonymize a text", "/pseudonymize Jan Kowalski, PESEL 44051401359, wrote from jan@example.com"
        ),
        Suggestion(
            "Pay 12,500 (three signatures)", "/pay 12500 Nordlicht AG CH93 0076 2011 6238 5295 7 fit-out"
        ),
        Suggestion("Invoice with a changed account", "/pay", invoices.CHANGED_ACCOUNT),
        Suggestion("KSeF invoice, due in a week", "/pay", invoices.KSEF),
        Suggestion("Type it: 1,840", f"/pay 1840 EUR Acme GmbH {ACME_IBAN} invoice 23"),
        Suggestion("Sliced sum", "/pay 900 Acme GmbH for chairs"),
        Suggestion("In złoty", "/pay 5 200,50 zł Drukarnia Lipa 27 1140 2004 0000 3002 0135 5387 FV 3/2027"),
        Suggestion("Step by step", "/pay"),
        Suggestion("Batch", "/pay", "batch.csv"),
        Suggestion("Document", "/pseudonymize", "complaint.txt"),
        Suggestion("Custom flow: /order", "/order item=Desk amount=900"),
        Suggestion("/order, courier down", "/order item=Lamp amount=60 outage_s=5"),
        *_commands("/status", "/help"),
    ]
    if document := threads.get("doc"):
        offered.append(
            Suggestion(f"/restore {document}", f"/restore {document} Please call [PERSON_1] back.")
        )
    if thread := threads.get("any"):
        offered += _commands(f"/cancel {thread}")
    return offered


def _for_approver(person: Person, office: Office) -> list[Suggestion]:
    deputy = MAYA if person == BOB else BOB
    next_week = datetime.fromtimestamp(office.now(), UTC).date() + timedelta(days=7)
    return [
        *_commands("/pending", "/help"),
        Suggestion(f"Delegate to {deputy.name}", f"/delegate {deputy.id} until {next_week}"),
        *_commands("/delegate off"),
    ]


def _for_admin(threads: dict[str, str], office: Office) -> list[Suggestion]:
    offered = _commands(f"/history {threads['any']}") if threads else []
    if office.rail == "bank":
        offered += _commands("/bankfile")
    if office.last_bank_file():
        offered.append(Suggestion("Bank statement", "/statement", "statement.xml"))
        offered.append(Suggestion("Statement with returns", "/statement", "returns.xml"))
    offered += _commands(
        "/threads", "/payees", "/report", "/people", "/invite requester", f"/revoke {SAM.id}"
    )
    offered += _commands("/pause", "/resume", "/help")
    if order := threads.get("order"):
        offered += _commands(f"/replay {order} 1", f"/fork {order} 0 amount=700", f"/forget {order}")
    return offered


def _commands(*texts: str) -> list[Suggestion]:
    return [Suggestion(text, text) for text in texts]
