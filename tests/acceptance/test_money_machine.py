"""A short run of the money machine, and proof that it can fail."""

from collections import Counter

import pytest

from tests.bench.money.episode import play
from tests.bench.money.model import Violation
from tests.bench.money.mutations import WITHOUT
from tests.conftest import new_database

pytestmark = pytest.mark.slow
SEEDS = range(1, 21)  # a few are enough, but timing can send a story another way
REACHED = (
    *(
        f"left {how}"
        for how in ("by provider", "by file", "by hand", "unasked", "through a pause", "on its day")
    ),
    *(f"told {word}" for word in ("paid", "queued", "scheduled", "done", "declined", "cancelled")),
    *("fresh card", "stale tap refused", "approved by several", "cancelled too late", "payee removed"),
    *("Mark paid", "Not sent", "Back to the queue", "false word", "late or repeated Confirm"),
    *("provider fault", "returned by the bank", "paid outside the bot", "restart on the other rail"),
    *("batch", "forked", "replayed", "invited again", "sent together"),
)


async def plays(seed, counts):
    with new_database() as url:
        await play(seed, counts, url)


async def test_random_stories_move_money_only_on_grounds_and_once_and_tell_the_truth():
    counts = Counter()
    for seed in SEEDS:
        await plays(seed, counts)
        if not (missed := [case for case in REACHED if not counts[case]]):
            break
    assert missed == []


@pytest.mark.parametrize(
    ("safeguard", "violation"),
    [("gate", "no grounds"), ("card-version", "stale card"), ("take-back", "no grounds|stale card")],
)
async def test_it_fails_without_a_safeguard(safeguard, violation):
    with WITHOUT[safeguard](), pytest.raises(Violation, match=f"^({violation}):"):
        for seed in SEEDS:
            await plays(seed, Counter())
