"""What admins do. A function that is async takes the steps that lead up to the deed that it returns."""

import re

from tests.bench.money import staff
from tests.bench.money.bank import mt940
from tests.bench.money.model import UNSETTLED
from tests.bench.money.world import Deed, tap

WORDS = ("Mark paid", "sent them all", "Not sent", "Back to the queue")


def admin(world):
    return world.dice.choice(world.active(world.admins))


def pause(world):
    def learn(_answer):
        world.model.paused = True
        world.model.let_through.clear()

    return Deed(world.ola, "/pause", learn, is_brake=True)


def resume(world):
    def learn(answer):
        if "resumed payments" in answer:
            world.model.paused = False

    return Deed(world.ola, "/resume", learn) if world.model.paused else None


def let_through(world):
    if not world.model.paused or not (request := staff.pick(world)):
        return None

    def learn(answer):
        if f"let {request.id} through" in answer:
            world.model.let_through.add(request.id)

    return Deed(admin(world), f"/resume {request.id}", learn)


def revoke(world):
    if not (people := [person for person in world.active(world.people.values()) if person is not world.ola]):
        return None
    person = world.dice.choice(people)
    return Deed(
        world.ola, f"/revoke {person.id}", lambda _answer: world.model.revoke(person.id), is_brake=True
    )


async def invite(world):
    if not world.model.revoked:
        return None
    person = world.people[world.dice.choice(sorted(world.model.revoked))]
    role = "admin" if person in world.admins else "approver" if person in world.approvers else "requester"
    answers = []
    await world.step(Deed(world.ola, f"/invite {role}", answers.append))
    world.counts["invited again"] += 1
    code = re.search(r"start=(\S+)", answers[0])[1]
    return Deed(person, f"/start {code}", lambda _answer: world.model.revoked.remove(person.id))


async def remove_payee(world):
    if not (lists := await world.step(Deed(world.ola, "/payees"))):
        return None
    button = world.dice.choice(lists[0].buttons("Remove"))

    def learn(answer):
        if answer.startswith("Removed"):
            world.model.removed(button["text"].partition("Remove ")[2])
            world.counts["payee removed"] += 1

    return tap(lists[0], button, learn)


def bank_file(world):
    return Deed(admin(world), "/bankfile")


def retry(world):
    unanswered = [row for row in world.model.rows.values() if row.outcome in (UNSETTLED[0], "ready to send")]
    return Deed(world.ola, f"/retry {world.dice.choice(unanswered).request.id}") if unanswered else None


def statement(world, bookings=None):
    """Mostly the newest. An earlier one may have been read before, or come out of order."""
    if not bookings:
        world.bank.issue_statement()
        if not (issued := world.bank.statements):
            return None
        if world.dice.random() < 0.15:  # it is left lying for now
            return None
        bookings = world.dice.choice(issued) if world.dice.random() < 0.3 else issued[-1]
    return Deed(
        world.ola,
        "/statement",
        lambda _answer: world.oracle.statement_read(bookings),
        document=("statement.sta", mt940(bookings)),
        changes_books=True,
    )


async def _confirmation(world, deed, learn):
    """Sends what asks for Confirm, and returns the tap on that. `learn` is also given the preview."""
    for screen in await world.step(deed):
        if screen.person is deed.person and (buttons := screen.buttons("Confirm")):
            confirm = tap(screen, buttons[0], lambda said, s=screen: learn(said, s.text), changes_books=True)
            world.unconfirmed.append(confirm)
            return confirm
    return None


def confirm_late(world):
    if not world.unconfirmed:
        return None
    world.counts["late or repeated Confirm"] += 1
    return world.dice.choice(world.unconfirmed[-4:])


async def run_again(world):
    unpaid = [r for r in world.model.requests.values() if not any(row.out for row in r.rows)]
    every = [*world.model.requests.values()]
    failed = [r for r in every if r.told in ("declined", "cancelled")]
    if not (among := world.dice.choice((unpaid, failed, failed, every))):
        return None
    request, person, changes = world.dice.choice(among), admin(world), {}
    if not request.rows[1:]:
        payee = request.rows[0].payment.payee
        other = world.dice.choice([*staff.ACCOUNTS])
        options = {"amount": staff.amount(world)}, {"account": staff.account(world, payee)}, {"payee": other}
        changes = world.dice.choice([{}, {}, *options])
    assignments = "".join(f" {key}={value}" for key, value in changes.items())
    command = f"/{'fork' if changes else 'replay'} {request.id} {world.dice.choice((0, 1))}{assignments}"

    def learn(_answer, _preview):
        world.model.forked(request, person.id, changes)
        world.counts["forked" if changes else "replayed"] += 1

    return await _confirmation(world, Deed(person, command), learn)


def _offered(world, *labels):
    return [(screen, button) for screen in world.screens for button in screen.buttons(*labels)]


async def pay_by_hand(world):
    if not (offered := _offered(world, "Pay by hand")):
        return None
    unsent = [offer for offer in offered if subject(world, *offer)[0][0].grounds]
    unsent = [offer for offer in unsent if subject(world, *offer)[0][0].in_hand]
    chosen = world.dice.choice(unsent if unsent and world.dice.random() < 0.7 else offered[-6:])
    return await _confirmation(world, tap(*chosen), lambda *_: None)


async def pay_now(world):
    if not (
        scheduled := [request for request in world.model.requests.values() if request.told == "scheduled"]
    ):
        return None
    request = world.dice.choice(scheduled)

    def learn(answer, _preview):
        if answer.startswith("Noted"):
            world.counts["Pay now"] += 1
            for row in request.rows:
                row.due = None

    for screen in await world.step(Deed(admin(world), f"/status {request.id}")):
        for button in screen.buttons("Pay now"):
            return await _confirmation(world, tap(screen, button), learn)
    return None


def subject(world, screen, button):
    """The payments that a button is about, and their orders so far."""
    if file := re.match(r"Bank file (\d+)", screen.text):
        orders = [order for order in world.bank.orders if (order.way, order.key) == ("file", int(file[1]))]
        return [world.model.rows[order.payment.reference] for order in orders], orders
    rows = world.model.rows_of(button["callback_data"].split(":")[1])
    return rows, [order for row in rows for order in world.bank.of(row.payment.reference)]


def says_paid(button):
    return any(label in button["text"] for label in WORDS[:2])


async def say(world, screen, button):
    """The word is about what the admin could know when they were asked to confirm it."""
    rows, orders = subject(world, screen, button)
    shown = {order: order.debit_shown for order in orders}

    def learn(answer, preview):
        if answer.startswith("Noted"):
            # A statement outranks an admin, unless the bot asks them whose debit it was.
            asked = "Now: outcome unknown" in preview
            amounts = {row.payment.amount for row in rows}
            matched = [o for o in orders if o.debit_shown and o.payment.amount in amounts]
            about = [o for o in orders if o not in matched or (shown[o] and asked) or says_paid(button)]
            world.oracle.admin_said(says_paid(button), rows, about)
            world.counts[next(word for word in WORDS if word in button["text"])] += 1

    return await _confirmation(world, tap(screen, button), learn)


async def give_word(world):
    """Mostly after asking the bank, and mostly the truth."""
    unclear = [r for r in world.model.requests.values() if any(map(_unclear, r.rows))]
    if unclear and world.dice.random() < 0.6:
        screens = await world.step(Deed(admin(world), f"/status {world.dice.choice(unclear).id}"))
        offered = [(screen, button) for screen in screens for button in screen.buttons(*WORDS)]
    else:
        offered = _offered(world, *WORDS)[-10:]
    if not offered:
        return None
    labels = [button["text"] for _screen, button in offered]
    ((screen, button),) = world.dice.choices(offered, [3 if WORDS[3] in label else 1 for label in labels])
    _rows, orders = subject(world, screen, button)
    if world.dice.random() < 0.65:
        for order in orders:
            if order.state == "pending":
                world.bank.settle(order, "done" if says_paid(button) else "refused")
                world.story.append(f"      the bank: {order.payment.reference} is {order.state}")
    is_true = any(order.live for order in orders) == says_paid(button)
    return await say(world, screen, button) if is_true or world.dice.random() < 0.6 else None


def _unclear(row):
    return row.outcome in (*UNSETTLED, "declined") or row.said_paid
