"""The picture behind /history shows the path that a thread really took, and where it stands."""

import io
from pathlib import Path

from PIL import Image

from bot.engine.picture import tracing
from bot.engine.picture.diagram import END, NODE_LIMIT, OTHERS, OTHERS_THAT_RAN, START
from flows.text import Reader
from tests.office import ACME

GRAPHS = Path(__file__).parents[1] / "picture_graphs.py"
POLISH = "zażółć_gęślą_jaźń"
TOML = "".join(
    f'[flows.{name}]\ngraph = "{GRAPHS}:{name}"\nguard_time_travel = false\n'
    for name in ("tour", "side_by_side", "hundred", "function")
)


async def shown(office, thread_id):
    """Each box that isn't idle, as its look and note, and the arrows that were taken."""
    thread = await office.thread(thread_id)
    diagram, _words = await tracing.trace(office.engine, office.engine.flows[thread.flow], thread, Reader())
    boxes = {
        name: f"{box.look} {box.note}".strip() for name, box in diagram.boxes.items() if box.look != "idle"
    }
    return boxes, {ends for ends, arrow in diagram.arrows.items() if arrow.taken}, diagram


async def photo(office, thread_id):
    await office.ola.taps(await office.ola.says(f"/history {thread_id}"), "Graph")
    message = office.ola.inbox[-1]
    assert message.attachment.kind == "photo" and Image.open(io.BytesIO(message.file.content)).width >= 720
    return message


async def test_it_follows_a_thread_through_loops_jumps_a_fork_and_the_purge(closed_office):
    office = await closed_office.open(TOML)
    await office.anna.says("/tour")
    boxes, taken, diagram = await shown(office, "tour-1")
    assert boxes == {
        **dict.fromkeys([START, "审核", "jump", POLISH, "pick"], "ran"),
        "draft": "ran ×2",
        "check": "ran ×2",
        "worker": "ran ×3",
        "ship": "waiting waiting › sign",
    }
    assert diagram.arrows.keys() - taken == {
        ("check", END),
        ("pick", "refund"),
        ("ship", END),
        ("refund", END),
    }
    assert {("check", "draft"), ("worker", "jump"), ("jump", POLISH)} <= taken
    caption = (await photo(office, "tour-1")).text
    assert "tour-1 · waiting" in caption and "[1] 审核" in caption and "[2]" not in caption

    await office.bob.approves("tour-1")
    boxes, first_run, _diagram = await shown(office, "tour-1")
    assert (boxes["ship"], boxes[END]) == ("ran", "ended ✅ done") and first_run == taken | {("ship", END)}

    await office.ola.taps(await office.ola.says("/replay 1 2"), "Confirm")
    assert (await shown(office, "tour-1"))[1] == taken

    await office.ola.taps(await office.ola.says("/fork 1 8 way=refund"), "Confirm")
    await office.bob.approves("tour-1")  # the fork itself
    await office.bob.taps(office.bob.card(), "Reject")
    boxes, forked, _diagram = await shown(office, "tour-1")
    assert (boxes["ship"], boxes["refund"]) == ("elsewhere", "ended ❌ rejected") and END not in boxes
    assert forked == taken - {("pick", "ship")} | {("pick", "refund")}
    assert "branch 3" in (await photo(office, "tour-1")).text

    await office.ola.says("/forget 1")
    assert (await shown(office, "tour-1"))[:2] == ({}, set())
    assert "purged" in (await photo(office, "tour-1")).text

    await office.anna.says("/side_by_side")
    boxes, taken, _diagram = await shown(office, "side_by_side-2")
    assert boxes == {START: "ran", "fine": "ran", "poll": "ran", "fail": "failed stuck"}
    assert taken == {(START, "fine"), (START, "poll"), ("fine", "fail"), ("poll", END)}

    await office.anna.says("/hundred")
    boxes, taken, diagram = await shown(office, "hundred-3")
    assert len(diagram.boxes) == NODE_LIMIT + 2 and boxes["step_60"] == "waiting waiting"
    assert [diagram.boxes[fold].label for fold in (OTHERS_THAT_RAN, OTHERS)] == [
        "49 more nodes",
        "33 more nodes",
    ]

    await office.anna.says("/function 1")
    assert (await shown(office, "function-4"))[:2] == (
        {START: "ran", "function": "waiting waiting"},
        {(START, "function")},
    )

    await office.anna.says(f"/pay 1500 Acme GmbH {ACME}")
    assert (await shown(office, "pay-5"))[0]["approve"] == "waiting waiting"
    history = await office.ola.says("/history 3")
    assert "admins only" in await office.bob.taps(office.bob.card(), "", data="graph:pay-5")
    await office.open(f'[flows.function]\ngraph = "{GRAPHS}:tour"')
    assert (await shown(office, "function-4"))[0]["function"] == "failed no longer in the graph"
    assert "no longer in signoff.toml" in await office.ola.taps(history, "Graph")
