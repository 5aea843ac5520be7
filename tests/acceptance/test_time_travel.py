"""Replays and forks of custom flows, and every way in which one might get round an approval."""

import pytest

from tests.office import ORDERS, PESEL, TIERS

pytest_plugins = ["tests.shop"]
GUARD = "Run this again?"
UNGUARDED = "guard_time_travel = false"
KEYS_STAY = "isn't made again with the new values"


async def travels(office, command, admin=None):
    """Returns the preview as it was before Confirm."""
    admin = admin or office.ola
    preview = await admin.says(command)
    await admin.taps(preview, "Confirm")
    return preview.first_text


def titles(person):
    return [card.text.partition(" · ")[0] for card in person.cards()]


async def test_a_fork_is_shown_first_and_runs_once_as_a_new_branch(closed_office, shop):
    office = await closed_office.open_with_flow("quiet")
    await office.anna.says("/quiet amount=5")

    preview = await office.ola.says("/fork quiet-1 1 amount=7")

    assert preview.text.startswith("Fork from step 1 · quiet-1\namount: 5 → 7\nMay run again: pay, notify\n")
    assert "admins only" in await office.bob.taps(preview, "Confirm")
    assert shop.calls("charge") == [5]
    await office.open()
    await office.ola.taps(preview, "Confirm", times=2)
    await office.bob.approves("quiet-1")
    assert (shop.calls("charge"), len(shop.calls("look_up"))) == ([5, 7], 1)
    assert len(set(shop.keys)) == 1
    assert office.anna.inbox[-1].text == "quiet-1 ✅ done\nquiet amount=7\nSent back 7"
    assert "Ola (31): Fork from step 1: amount: 5 → 7" in (await office.ola.reads_steps(1)).text


@pytest.mark.parametrize("name", ["quiet", "journal"])
async def test_a_preview_shows_what_the_reducer_will_make_of_a_change(closed_office, shop, name):
    office = await closed_office.open_with_flow(name, 'inputs = ["amount"]')
    await office.anna.says(f"/{name} amount=5")
    assert '\nlog: + ["by hand"]\n' in (await office.ola.says('/fork 1 1 log=["by hand"]')).text


async def test_a_functional_graph_can_be_replayed_but_not_forked(closed_office, shop):
    office = await closed_office.open_with_flow("functional", UNGUARDED)
    await office.anna.says("/functional amount=4")
    await office.bob.approves("functional-1")
    assert (await office.ola.reads_steps(1)).buttons == ["step -1", "step 0"]
    assert "Only a StateGraph" in (await office.ola.says("/fork 1 -1 amount=9")).text
    await travels(office, "/replay 1 -1")
    assert (shop.calls("buy"), titles(office.bob)) == ([5], ["Buy for 5?"])


async def test_a_fork_of_a_bare_dict_keeps_its_other_keys(closed_office):
    office = await closed_office.open_with_flow("untyped", f'inputs = ["item", "amount"]\n{UNGUARDED}')
    await office.anna.says("/untyped item=Desk amount=5")
    await travels(office, "/fork 1 0 amount=7")
    assert "item: Desk\namount: 7" in office.bob.card().text


async def test_a_fork_mends_a_stuck_thread(closed_office, shop):
    office = await closed_office.open_with_flow("quiet", retry_limit=1)
    await office.anna.says("/quiet order_id=A1")
    assert office.ola.got("stuck", "KeyError")
    await travels(office, "/fork 1 1 amount=7")
    await office.bob.approves("quiet-1")
    assert office.anna.got("done", "Sent back 7")


@pytest.mark.parametrize(
    "command", ["/replay 1 1", "/replay 1 -1", "/fork 1 0 amount=7", "/fork 1 1 amount=7"]
)
async def test_a_branch_before_a_question_kills_its_cards_and_asks_again(closed_office, shop, command):
    office = await closed_office.open_with_flow("refund", UNGUARDED)
    await office.anna.says("/refund amount=5")
    old = office.bob.card()

    await travels(office, command)

    assert "Withdrawn" in await office.bob.taps(old, "Approve")
    assert (shop.calls("charge"), titles(office.bob)) == ([], ["Refund this order?"])
    assert ("amount: 5 → 7" in office.bob.card().text) == ("fork" in command)
    await office.bob.approves("refund-1")
    assert shop.calls("charge") == [7 if "fork" in command else 5]


@pytest.mark.parametrize(
    ("name", "step"),
    [("refund", 1), ("nested", 0), ("before", 1), ("after", 1), ("nested_before", 0)],
)
@pytest.mark.parametrize("command", ["/replay 1 {}", "/fork 1 {} amount=9000"])
async def test_an_old_approval_does_not_answer_for_a_new_branch(closed_office, shop, name, step, command):
    office = await closed_office.open_with_flow(name, UNGUARDED)
    await office.anna.says(f"/{name} amount=5")
    await office.bob.approves(f"{name}-1")

    await travels(office, command.format(step))

    assert shop.calls("charge") == [5]
    assert len(office.bob.cards()) == 1


async def test_a_branch_after_a_question_needs_its_approvers_who_see_the_change_once(closed_office, shop):
    office = await closed_office.open_with_flow("refund", UNGUARDED)
    await office.anna.says("/refund order_id=A1 amount=5")
    await office.bob.approves("refund-1")

    assert "approvers must agree first" in await travels(office, "/fork 1 2 amount=9000")

    assert [line for line in office.bob.card().text.splitlines()[:-1] if KEYS_STAY not in line] == [
        "Run this again? · refund-1",
        "⚠️ By Ola: Fork from step 2; amount: 5 → 9000",
        "",
        "From: Anna Nowak",
        "order_id: A1",
        "May run again: pay, notify",
    ]
    assert "already waiting for approval" in (await office.ola.says("/replay 1 0")).text
    await office.open()
    assert shop.calls("charge") == [5]
    await office.bob.approves("refund-1")
    assert shop.calls("charge") == [5, 9000]


async def test_a_change_too_long_for_the_warning_is_on_the_card_whole(closed_office, shop):
    office = await closed_office.open_with_flow("refund")
    await office.anna.says("/refund amount=5")
    await travels(office, f"/fork 1 1 payload={'x' * 100} the catch")
    assert "the catch" in office.bob.card().text


@pytest.mark.parametrize(
    ("name", "amount", "verdict", "commands"),
    [
        ("refund", 900, "Approve", ["/replay 1 2"]),
        ("refund", 900, "Approve", ["/fork 1 4 as=review"]),
        ("refund", 900, "Reject", ["/fork 1 1 answer=true as=review"]),
        ("refund", 900, None, ["/fork 1 1 as=review"]),
        ("refund", 900, None, ["/fork 1 -1 as=review"]),
        ("before", 900, None, ["/fork 1 1 as=pay"]),
        ("after", 900, None, ["/fork 1 1 amount=9000"]),
        # What decides whether anyone is asked is changed, or no longer fits the amount.
        ("gated", 900, "Reject", ["/fork 1 1 large=false"]),
        ("flagged", 900, "Reject", ["/fork 1 2 large=false"]),
        ("routed", 900, "Reject", ["/fork 1 1 amount=5"]),
        ("gated", 5, None, ["/fork 1 1 amount=9000"]),
        ("flagged", 5, None, ["/fork 1 1 amount=9000"]),
        ("flagged", 5, None, ["/fork 1 3 amount=9000 as=review"]),
        ("delegated", 5, None, ["/fork 1 1 amount=9000"]),
        ("quiet", 5, None, ["/fork 1 1 amount=9000"]),  # nothing shows that it never asks
        # In two moves, of which the first is harmless.
        ("gated", 5, None, ["/replay 1 1", "/fork 1 2 amount=9000"]),
        ("gated", 900, None, ["/fork 1 0 amount=5", "/fork 1 2 amount=9000"]),
    ],
)
async def test_no_branch_gets_round_a_question(closed_office, shop, name, amount, verdict, commands):
    office = await closed_office.open_with_flow(name, UNGUARDED)
    await office.anna.says(f"/{name} amount={amount}")
    if verdict:
        await office.bob.taps(office.bob.card(), verdict)
    *harmless, last = commands
    for command in harmless:
        await travels(office, command)
    done, state = list(shop.did), (await office.thread(f"{name}-1")).state

    for _try in range(2):  # being turned down once opens no door
        await travels(office, last)
        assert titles(office.bob) == [GUARD]
        await office.bob.taps(office.bob.card(), "Reject")

    assert shop.did == done
    assert (await office.thread(f"{name}-1")).state == state
    assert len(office.bob.cards()) == (state == "waiting")
    assert len(office.ola.got("will not run")) == 2


async def test_a_request_corrected_at_its_start_goes_by_the_graphs_own_rule(closed_office, shop):
    office = await closed_office.open_with_flow("flagged", UNGUARDED)
    await office.anna.says("/flagged amount=5")
    await travels(office, "/fork 1 0 amount=6")
    await travels(office, "/fork 1 0 amount=9000")
    assert (shop.calls("charge"), titles(office.bob)) == ([5, 6], ["Refund this order?"])


async def test_a_guard_needs_every_signature_that_the_question_did(closed_office, shop):
    office = await closed_office.open_with_flow("write_off", TIERS)
    await office.anna.says("/write_off amount=5")
    await travels(office, "/fork 1 0 as=ask_cfo")
    for person in (office.bob, office.dan, office.cfo):
        assert shop.calls("charge") == []
        await person.approves("write_off-1")
    assert shop.calls("charge") == [5]


async def test_neither_the_admin_who_forked_nor_the_requester_can_approve(closed_office, shop):
    office = await closed_office.open_with_flow("refund", admin_ids="31,21", approver_ids="11,21,22")
    await office.anna.says("/refund amount=5")
    await office.bob.approves("refund-1")

    await travels(office, "/fork 1 2 amount=9000", office.bob)

    assert office.bob.cards() == office.anna.cards() == []
    assert "You replayed or forked" in await office.bob.taps(office.cleo.card(), "Approve")
    assert "You requested" in await office.anna.taps(office.cleo.card(), "Approve")
    await office.cleo.taps(office.cleo.card(), "Reject")
    await travels(office, "/replay 1 1")  # nor after someone else's replay
    assert "You replayed or forked" in (await office.bob.says("/approve 1")).text
    assert shop.calls("charge") == [5]


async def test_by_default_every_branch_needs_an_approver_and_silence_is_a_no(closed_office, shop):
    office = await closed_office.open_with_flow("quiet")
    await office.anna.says("/quiet amount=5")
    await travels(office, "/replay 1 1")
    await office.waits("8d")
    assert (shop.calls("charge"), office.anna.endings("quiet-1")) == ([5], ["done"])

    await travels(office, "/replay 1 1")
    await office.bob.approves("quiet-1")
    assert shop.calls("charge") == [5, 5]


async def test_a_preview_is_void_once_the_thread_has_moved_on(closed_office, shop):
    office = await closed_office.open_with_flow("refund", UNGUARDED)
    await office.anna.says("/refund amount=5")
    preview = await office.ola.says("/fork 1 1 amount=7")
    await office.bob.approves("refund-1")
    assert "has moved on" in await office.ola.taps(preview, "Confirm")
    assert (shop.calls("charge"), office.bob.cards()) == ([5], [])


async def test_a_preview_does_not_read_out_personal_data(closed_office, shop):
    office = await closed_office.open_with_flow("quiet")
    await office.anna.says(f"/quiet amount=5 payload=PESEL {PESEL}")
    assert "payload: PESEL [PESEL] → A1" in (await office.ola.says("/fork 1 1 payload=A1")).text


async def test_what_cannot_be_done_gets_a_clear_message(closed_office, shop):
    office = await closed_office.open_with_flow("two_starts")
    await office.anna.says("/two_starts amount=5")
    for command, message in {
        "/replay 2 0": "I know no thread 2",
        "/replay 1 9": "two_starts-1 has no step 9. Its steps go up to 2.",
        "/replay 1 2": "Nothing would run",
        "/replay 1 one": "Send it like this",
        "/replay 1 1 amount=1": "Send it like this",
        "/fork 1 1": "Send it like this",
        "/fork 1 0 amout=1": "There is no field amout",
        "/fork 1 0 amount=lots": "amount: Input should be a valid integer",
        "/fork 1 0 amount=1.500": "Type 1.5 or 1500",
        "/fork 1 0 as=nobody": "There is no node nobody",
        "/fork 1 1 amount=1": "Add as=NODE with one of: look_up, classify",
        "/forget 1": "are purged",
        "/replay 1 0": "were purged",
    }.items():
        reply = await office.ola.says(command)
        assert (message in reply.text, reply.buttons) == (True, []), reply
    assert "admins only" in (await office.bob.says("/replay 1 0")).text
    assert shop.calls("charge") == [5]


async def test_a_subgraph_that_remembers_its_approval_is_not_run_again(closed_office, shop):
    office = await closed_office.open_with_flow("remembering")
    await office.anna.says("/remembering amount=5")
    await office.bob.approves("remembering-1")
    for command in ("/replay 1 -1", "/replay 1 0", "/fork 1 0 amount=9000"):
        assert "desk keeps its own checkpoints" in (await office.ola.says(command)).text


async def test_a_node_that_picks_the_next_one_is_forked_from_before_it(closed_office, shop):
    office = await closed_office.open_with_flow("haggle")
    await office.anna.says("/haggle amount=100")
    await office.bob.taps(office.bob.card(), "send")
    assert "revise itself picks what runs next" in (await office.ola.says("/fork 1 1 amount=1")).text


async def test_a_node_that_was_seen_to_pick_the_next_one_counts_as_such_undeclared(closed_office, shop):
    office = await closed_office.open_with_flow("jumping")
    await office.anna.says("/jumping amount=5")
    assert "triage itself picks what runs next" in (await office.ola.says("/fork 1 2 amount=1")).text
    assert "triage, classify, look_up, pay" in (await office.ola.says("/replay 1 1")).text


async def test_a_fork_says_that_a_charge_which_was_made_is_not_made_again(closed_office):
    office = await closed_office.open(ORDERS)
    await office.anna.says("/order item=Desk amount=900")
    assert KEYS_STAY not in await travels(office, "/fork 1 0 amount=800")
    for _card in range(2):
        assert KEYS_STAY not in office.bob.card().text
        await office.bob.approves("order-1")

    assert KEYS_STAY in await travels(office, "/fork 1 0 amount=700")

    for title in (GUARD, "Charge this large order?"):
        assert titles(office.bob) == [title] and KEYS_STAY in office.bob.card().text
        await office.bob.approves("order-1")
    assert office.anna.got("running order-1 again", KEYS_STAY)
