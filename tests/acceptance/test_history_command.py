"""`signoff history`: a thread's decisions, errors and checkpoints."""

import json

from tests.office import PESEL
from tests.terminal import refuses, succeeds


async def test_history_shows_decisions_errors_and_branches_with_personal_data_masked(closed_office):
    office = await closed_office.open('[flows.order]\ngraph = "flows.order:graph"', retry_limit=1)
    await office.anna.says(f"/order item=Desk for PESEL {PESEL} amount=900 outage_s=9999")
    await office.bob.approves("order-1")
    await office.ola.taps(await office.ola.says("/fork order-1 2 outage_s=0"), "Confirm")
    await office.cleo.approves("order-1")  # the fork starts after the first approval, so it needs its own

    found = json.loads(output := await succeeds(office, "history", "#1", "--json"))

    assert PESEL not in output
    assert (found["thread"], found["state"], found["ending"]) == ("order-1", "ended", "done")
    assert [event["actor_id"] for event in found["events"] if event["event"] == "approved"] == [21, 22]
    (error,) = found["errors"]
    assert error["detail"] == "ship failed, attempt 1" and "ConnectionError" in error["remark"]
    failed, fork, *_rest, last = (one for one in found["checkpoints"] if one["step"] >= 2)
    assert (failed["ran"], failed["errors"], failed["branch"]) == (["charge"], ["ship"], 1)
    assert (fork["parent_id"], fork["changed"], fork["branch"]) == (failed["id"], ["outage_s"], 2)
    assert last["next"] == [] and last["state"]["item"] == "Desk for PESEL [PESEL]"


async def test_history_of_a_payment_needs_no_token_and_outlives_the_purge(office):
    await office.has_paid()
    lines = await succeeds(office, "history", "PAY-1", TELEGRAM_BOT_TOKEN=None)
    assert "pay-1 · ✅ paid" in lines and "Bob (21): Approved" in lines and "pay → end" in lines
    await office.ola.says("/forget pay-1")
    assert "checkpoints were purged" in await succeeds(office, "history", "1")
    assert "pay-2" in await refuses(office, "history", "pay-2")
