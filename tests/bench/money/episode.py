"""One seed's story: a new office, random steps, and an honest end."""

import inspect
import random
import tempfile
from pathlib import Path

from tests.bench.money import admins, closing, events, shortcuts, staff
from tests.bench.money.bank import Bank, Provider
from tests.bench.money.model import require
from tests.bench.money.world import World

STEPS = 150  # before the closing
MEMORY = Path("/dev/shm")
MOVES = {
    staff.request: 11,
    staff.approve: 16,
    staff.reject: 1,
    staff.tap_old_card: 5,
    staff.pending: 1,
    staff.cancel: 3,
    staff.delegate: 2,
    admins.pause: 1.5,
    admins.resume: 4,
    admins.let_through: 4,
    admins.revoke: 1.3,
    admins.invite: 4,
    admins.remove_payee: 1,
    admins.bank_file: 6,
    admins.pay_by_hand: 3,
    admins.pay_now: 2,
    admins.give_word: 12,
    admins.confirm_late: 3,
    admins.statement: 4,
    admins.retry: 2,
    admins.run_again: 2.5,
    events.bank_works: 4,
    events.bank_returns: 2,
    events.paid_outside: 1,
    events.time_passes: 2,
    events.restart: 0.3,
}
BRAKES = (staff.cancel, admins.pause, admins.revoke)


async def play(seed, counts, database_url=None):
    """Raises Violation, with the story as a note."""
    dice = random.Random(seed)
    random.seed(seed)  # for the jitter of the bot's retries
    async with shortcuts.Telegram() as telegram, Provider(Bank(None), random.Random(-seed)) as provider:
        with (
            tempfile.TemporaryDirectory(dir=MEMORY if MEMORY.is_dir() else None) as folder,
            shortcuts.taken(telegram, random.Random(seed)),
        ):
            world = World(telegram, provider, Path(folder), database_url, dice, counts)
            try:
                await _live(world)
                require(not telegram.refused, f"error: Telegram refused {telegram.refused}")
            except Exception as error:
                error.add_note("\n".join([f"The story of seed {seed}:", *world.story]))
                raise
            finally:
                await world.close()
    counts["episodes"] += 1


async def _live(world):
    dice = world.dice
    world.provider.fault_rate = dice.choice((0.1, 0.4, 0.7))
    # Each episode has its own habits, so that rare moves sometimes come thick and fast.
    weights = [weight * dice.choice((0.3, 1, 1, 2.5)) for weight in MOVES.values()]
    await world.happens(f"Start, with {'a provider' if world.uses_provider else 'the bank'}", world.start())
    while world.model.step < STEPS:
        (move,) = dice.choices([*MOVES], weights)
        deed = await made if inspect.isawaitable(made := move(world)) else made
        is_put_off = deed in world.unconfirmed[-1:] and dice.random() < 0.15
        while deed and not is_put_off:
            screens = await world.step(*_in_company(world, move, deed))
            asked = next(staff.decisions(world, "Confirm", screens), None)
            deed = staff.decide(world, *asked) if asked and dice.random() < 0.85 else None
    await closing.close(world)


def _in_company(world, move, deed):
    """Sometimes a brake is sent just before or after it, or a tap is made twice."""
    luck = world.dice.random()
    if luck < 0.04 and deed.screen:
        return deed, deed
    if luck < 0.15 and move not in (*BRAKES, admins.invite, staff.delegate):
        brake = world.dice.choices(BRAKES, (3, 1, 1))[0](world)
        # Nobody can see whether a brake that follows a request came before or after its checks.
        if brake and move is staff.request:
            return brake, deed
        return world.dice.sample([deed, brake], 2) if brake else [deed]
    return [deed]
