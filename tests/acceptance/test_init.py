"""`signoff init`: from a token to the first payment."""

import asyncio
import os
import pty
import re
import sys
from pathlib import Path

import pytest

from tests.office import ACME
from tests.terminal import fixes, invitation, key_file, mode, signoff, succeeds

pytestmark = pytest.mark.slow


def start_from_nothing(office):
    office.settings = {name: office.settings[name] for name in ("telegram_api_url", "database_url")} | {
        "telegram_pacing": False
    }


async def test_from_a_token_to_the_first_approved_payment_without_a_single_id(closed_office):
    office, owner, colleague = closed_office, closed_office.ola, closed_office.bob
    start_from_nothing(office)
    (office.folder / ".env").write_text("# ours\nTELEGRAM_BOT_TOKEN=\nPAYER_NAME=Our Firm\nSHOP_KEY='a b'")

    output = await succeeds(office, "init", stdin=f" {office.telegram.token}\n")

    assert (office.folder / ".env").read_text().splitlines() == [
        "# ours",
        f"TELEGRAM_BOT_TOKEN={office.telegram.token}",
        "PAYER_NAME=Our Firm",
        "SHOP_KEY='a b'",
        f"TELEGRAM_API_URL={office.telegram.url}",
    ]
    assert mode(office.folder / ".env") == mode(key_file(office)) == 0o600
    assert str(key_file(office)) in output and "Back up the key" in output
    assert office.telegram.token not in output and key_file(office).read_text().strip() not in output

    await office.launch()
    owner.phone.send(invitation(output))
    await owner.gets("now has the role admin")
    office.stranger.phone.send(invitation(output))
    await office.stranger.gets("I don't know you yet")
    owner.phone.send("/invite approver")
    colleague.phone.send(invitation((await owner.gets("https://t.me/")).text))
    await colleague.gets("now has the role approver")
    owner.phone.send(f"/pay 1500 Acme GmbH {ACME} invoice 17")
    colleague.phone.tap((await office.until(colleague.cards))[0], "Approve")
    await owner.gets("pay-1", "queued")

    assert fixes((await signoff(office, "doctor")).output) == ["FIX   payments  PAYER_IBAN: set it too"]


async def test_a_terminal_doesnt_show_the_token(closed_office):
    office = closed_office
    start_from_nothing(office)
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "bot", "init"),
        env=office.environment(),
        cwd=office.folder,
        start_new_session=True,
        **streams,
    )
    screen = b""
    while b"hidden" not in screen:
        screen += await asyncio.to_thread(os.read, ours, 4096)
    os.write(ours, office.telegram.token.encode() + b"\n")
    assert await process.wait() == 0
    while b"doctor" not in screen:
        screen += os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    assert b"?start=" in screen and office.telegram.token.encode() not in screen


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("", "none was given"), ("hunter2\n", "must look like"), ("1:wrong\n", "doesn't know")],
)
async def test_init_makes_nothing_without_a_good_token(closed_office, typed, cause):
    start_from_nothing(closed_office)
    status, output = await signoff(closed_office, "init", stdin=typed)
    assert status == 1 and "TELEGRAM_BOT_TOKEN" in output and cause in output
    assert "hunter2" not in output and not list(closed_office.folder.iterdir())


async def test_init_replaces_a_revoked_token(closed_office):
    start_from_nothing(closed_office)
    (env := closed_office.folder / ".env").write_text("TELEGRAM_BOT_TOKEN=1:revoked\n")
    await succeeds(closed_office, "init", stdin=closed_office.telegram.token)
    assert closed_office.telegram.token in env.read_text() and "revoked" not in env.read_text()


async def test_init_again_asks_nothing_keeps_the_data_and_voids_the_earlier_link(office):
    await office.has_paid()
    first, second = await succeeds(office, "init"), await succeeds(office, "init")
    assert (
        "don't know you"
        in (await office.stranger.says(invitation(first)) or await office.stranger.gets()).text
    )
    await office.stranger.says(invitation(second))
    assert "paid" in (await office.stranger.says("/status pay-1")).text


async def test_the_docker_recipe_keeps_the_key_out_of_the_volume_of_the_data(closed_office, tmp_path_factory):
    office, root = closed_office, tmp_path_factory.mktemp("container")
    manual = (Path(__file__).parents[2] / "docs/deployment.md").read_text()
    env = {name: f"{root}{path}" for name, path in re.findall(r"^ENV (\w+)=(\S+)", manual, re.MULTILINE)}
    start_from_nothing(office)

    status, _output = await office.command("init", stdin=office.telegram.token.encode(), env=env)

    assert status == 0 and not list(office.folder.rglob("*.key"))
    (key,) = root.rglob("*.key")
    for command in re.findall(r"^docker run .*", manual, re.MULTILINE):
        assert key.is_relative_to(f"{root}{re.search(r'-v signoff-key:([^ ]+)', command)[1]}")
