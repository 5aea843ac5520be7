"""What happens to the office: the bank's work, faults, restarts and the passing of time."""

from tests.bench.money.bank import OUTSIDE

HOUR_S = 3600
DAY_S = 24 * HOUR_S
LONGEST_S = 18 * DAY_S  # so that the closing's days still fall in the same month


async def bank_works(world):
    """On one order, or on the whole file that it came in."""
    if pending := world.bank.having("pending"):
        first, state = world.dice.choice(pending), world.dice.choice(("done", "done", "done", "refused"))
        whole = first.way == "file" and world.dice.random() < 0.7
        orders = [o for o in pending if (o.way, o.key) == (first.way, first.key)] if whole else [first]
        for order in orders:
            world.bank.settle(order, state)
        await world.happens(f"The bank: {', '.join(order.payment.reference for order in orders)} {state}")


async def bank_returns(world):
    """Only what the bot sent: it can't tell the return of someone else's transfer from that of its own."""
    if done := [order for order in world.bank.having("done") if order.way != "outside"]:
        world.bank.settle(order := world.dice.choice(done[-4:]), "returned")
        world.counts["returned by the bank"] += 1
        await world.happens(f"The bank returns {order.payment.reference}")


async def paid_outside(world):
    rows = [row for row in world.model.rows.values() if row.in_hand]
    if rows := [row for row in rows if not any(order.live for order in world.bank.of(row.payment.reference))]:
        order = world.bank.take(world.dice.choice(rows[-5:]).payment, "outside")
        order.blame = OUTSIDE
        world.bank.settle(order, "done")
        world.counts["paid outside the bot"] += 1
        await world.happens(f"Someone pays {order.payment.reference} outside the bot")


async def time_passes(world):
    seconds = world.dice.choice((120, 120, HOUR_S, 5 * HOUR_S, 26 * HOUR_S, 26 * HOUR_S, 4 * DAY_S))
    if world.clock() + seconds < world.started_at + LONGEST_S:
        await world.happens(f"{seconds / HOUR_S:.2f} hours pass", world.pass_time(seconds))


async def restart(world):
    switched = world.dice.random() < 0.6
    world.uses_provider ^= switched
    world.counts["restart on the other rail" if switched else "restart"] += 1
    await world.happens(f"Restart, with {'a provider' if world.uses_provider else 'the bank'}", world.start())
