"""What requesters and approvers do. Each function gives a deed, or None if it has nothing to work on."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from tests.bench.money.bank import Payment
from tests.bench.money.model import FAILED
from tests.bench.money.world import Deed, tap
from tests.office import ACME, OTHER, POLISH

# Few, so that requests keep meeting each other. Acme's second account is Beta's too.
ACCOUNTS = {
    "Acme GmbH": (ACME, OTHER, POLISH),
    "Beta Ltd": (OTHER, "NL91ABNA0417164300"),
    "Cedar BV": ("BE68539007547034", "AT611904300234573201"),
}
DUE_WITHIN_DAYS = 7
THREAD = re.compile(r"pay-\d+")


def amount(world):
    low, high = world.dice.choice([(5, 200)] * 5 + [(1001, 3000)] * 2 + [(10001, 12000)])
    return Decimal(world.dice.randrange(low * 100, high * 100)) / 100


def account(world, payee):
    filing = world.model.on_file(payee)
    if world.dice.random() < world.fickleness:
        return world.dice.choice(ACCOUNTS[payee])
    return filing.account if filing else ACCOUNTS[payee][0]


def due_date(world):
    is_dated = world.dice.random() < (0.5 if world.uses_provider else 0.25)
    return world.today + timedelta(world.dice.randrange(DUE_WITHIN_DAYS)) if is_dated else None


def pick(world, requests=None):
    """A request, and mostly one that is still going on."""
    requests = [*world.model.requests.values()] if requests is None else requests
    live = [r for r in requests if not r.stopped and any(o.outcome not in ("paid", *FAILED) for o in r.rows)]
    among = live if live and world.dice.random() < 0.8 else requests
    return world.dice.choice(among) if among else None


def request(world):
    dice = world.dice
    person = dice.choice(world.active([world.anna] * 4 + [world.adam] * 2 + [world.bob]) or [world.ola])
    payees = dice.choices([*ACCOUNTS], (4, 2, 1), k=dice.choice((1, 1, 1, 1, 1, 2, 3)))
    accounts = {payee: account(world, payee) for payee in payees}
    rows = [(amount(world), payee, accounts[payee]) for payee in payees]

    dues = [due_date(world) for _row in rows]

    def learn(answer):
        if received := re.search(r"Received (pay-\d+)", answer):
            thread = received[1]
            references = [f"{thread}-{n + 2}" for n in range(len(rows))] if rows[1:] else [thread]
            payments = [Payment(reference, *row) for reference, row in zip(references, rows, strict=True)]
            world.model.requested(thread, person.id, payments, dues)
            world.counts["batch" if rows[1:] else "request"] += 1

    if not rows[1:]:
        on = f" on {dues[0]}" if dues[0] else ""
        return Deed(person, "/pay {:.2f} EUR {} {}".format(*rows[0]) + on, learn)
    lines = ("{:.2f},{},{},{}\n".format(*row, due or "") for row, due in zip(rows, dues, strict=True))
    sheet = "amount,payee,account,due\n" + "".join(lines)
    return Deed(person, "/pay", learn, document=("rows.csv", sheet.encode()))


def decisions(world, label, screens):
    """Every tap with this label that these cards, lists and Confirm messages offer, with its thread."""
    for screen in screens:
        if label == "Confirm" and not screen.text.startswith("Your approval counts"):
            continue
        for row in screen.keyboard:
            for button in row:
                if label in button["text"]:
                    yield screen, button, THREAD.search(f"{row[0]['text']} {screen.text}")[0]


def decide(world, screen, button, thread):
    names = {person.name: person.id for person in world.approvers}
    return tap(screen, button, lambda answer: world.oracle.tapped_card(screen, thread, answer, names))


def _any_decision(world, label, screens):
    offered = [*decisions(world, label, screens)]
    return decide(world, *world.dice.choice(offered)) if offered else None


def _current(world):
    return [screen for screen in world.screens if screen.is_current]


def approve(world):
    return _any_decision(world, "Approve", _current(world))


def reject(world):
    return _any_decision(world, "Reject", _current(world))


def tap_old_card(world):
    """Mostly one whose request is still open, and has had news since."""
    label = world.dice.choice(("Approve", "Approve", "Approve", "Confirm", "Reject"))
    waiting = {thread for _screen, _button, thread in decisions(world, "Approve", _current(world))}
    outdated = [
        (screen, button, thread)
        for screen, button, thread in decisions(world, label, world.screens)
        if thread in waiting and screen.step < world.model.requests[thread].news_at
    ]
    if outdated and world.dice.random() < 0.8:
        return decide(world, *world.dice.choice(outdated[-6:]))
    return _any_decision(world, label, world.screens)


def pending(world):
    return Deed(world.dice.choice(world.approvers), "/pending")


def cancel(world, which=None):
    if not (which := which or pick(world)):
        return None
    person = world.dice.choice(world.active([world.people[which.requester], world.ola]))

    def learn(answer):
        if "has already ended" not in answer:
            world.model.stop(which, "cancelled")
            world.counts["cancelled too late"] += "too late" in answer

    return Deed(person, f"/cancel {which.id}", learn, is_brake=True, changes_books=True)


def delegate(world):
    away, stand_in = world.dice.sample(world.approvers, 2)
    if world.model.tiers and world.dice.random() < 0.6:  # a manager's turn is the one that is asked for most
        away, stand_in = world.cleo, world.dice.choice((world.dan, world.cfo))
    last_day = int(world.clock() // 86400) + world.dice.choice((0, 1, 9))

    def learn(answer):
        if "stands in for" in answer:
            world.model.delegates[away.id] = stand_in.id, (last_day + 1) * 86400

    if away.id in world.model.delegates and world.dice.random() < 0.4:
        return Deed(away, "/delegate off", lambda _answer: world.model.delegates.pop(away.id))
    until = datetime.fromtimestamp(last_day * 86400, UTC)
    return Deed(away, f"/delegate {stand_in.id} until {until:%Y-%m-%d}", learn)
