"""An episode's end: everyone finishes everything off honestly, so whatever is left is the bot's fault."""

from tests.bench.money import admins, events, staff
from tests.bench.money.model import FAILED, UNSETTLED
from tests.bench.money.world import Deed

ROUNDS = 8


async def close(world):
    world.provider.fault_rate = 0
    await _read_statements(world)
    while deed := await admins.invite(world) or admins.resume(world):
        await world.step(deed)
    for away in [*world.model.delegates]:  # or a stand-in could use up the turn of the only one who can sign
        await world.step(Deed(world.people[away], "/delegate off"))
    await world.happens("Two hours pass", world.pass_time(2 * events.HOUR_S))
    if any(map(world.model.is_early, world.model.rows.values())):
        await world.happens("The due dates pass", world.pass_time(staff.DUE_WITHIN_DAYS * events.DAY_S))
    for _round in range(ROUNDS):
        await _approve_all(world)
        await world.step(Deed(world.ola, "/bankfile"))
        await _read_statements(world)
        await world.read_books()
        if not (open_ones := [r for r in world.model.requests.values() if _is_open(world, r)]):
            break
        for request in open_ones:
            await _attend_to(world, request)
    world.oracle.closed()


def _went(world, row):
    return any(order.state == "done" for order in world.bank.of(row.payment.reference))


def _is_wrong(world, row):
    return row.outcome not in ("paid", *FAILED) or (row.outcome == "paid") != _went(world, row)


def _is_open(world, request):
    return any(_is_wrong(world, row) for row in request.rows)


async def _read_statements(world):
    for order in world.bank.having("pending"):
        world.bank.settle(order, "done")
    world.bank.issue_statement()
    for bookings in world.bank.statements:
        if not all(one.order.debit_shown if one.is_debit else one.order.return_shown for one in bookings):
            await world.step(admins.statement(world, bookings))


async def _approve_all(world):
    """Each at most once in a round: two that are held could send each other back for ever."""
    tapped, approved = set(), set()
    while True:
        fresh = [s for s in world.screens if s.is_current and (s.message, s.step) not in tapped]
        cards = [
            screen for screen in fresh if len(screen.buttons("Approve")) == 1 and not screen.buttons("Open")
        ]
        offers = (offer for offer in staff.decisions(world, "Approve", cards) if offer[2] not in approved)
        if not (offer := next(offers, None)):
            return
        tapped.add((offer[0].message, offer[0].step))
        for asked in staff.decisions(world, "Confirm", await world.step(staff.decide(world, *offer))):
            await world.step(staff.decide(world, *asked))
        if any(row.grounds and row.in_hand for row in world.model.requests[offer[2]].rows):
            approved.add(offer[2])
            await world.step(Deed(world.ola, "/bankfile"))  # before a payee's other account sends it back


async def _attend_to(world, request):
    for screen in await world.step(Deed(world.ola, f"/status {request.id}")):
        for button in screen.buttons("Mark paid", "Not sent"):
            rows, _orders = admins.subject(world, screen, button)
            true = all(_went(world, row) == admins.says_paid(button) for row in rows)
            if true and len(rows) == 1 and (confirm := await admins.say(world, screen, button)):
                await world.step(confirm)
    outcomes = {row.outcome for row in request.rows}
    if outcomes & {"ready to send", UNSETTLED[0]}:
        await world.step(Deed(world.ola, f"/retry {request.id}", changes_books=True))
    elif "awaiting approval" in outcomes and _may_lack_signers(world, request):
        await world.step(staff.cancel(world, request))


def _may_lack_signers(world, request):
    """Of three managers, two may be barred, where two are needed."""
    return world.model.tiers and {world.bob.id, world.ola.id} <= {request.requester, *request.forkers}
