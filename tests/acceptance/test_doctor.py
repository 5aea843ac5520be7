"""`signoff doctor` names what needs fixing, and changes nothing."""

from tests.office import ORDERS, TIERS
from tests.terminal import fixes, signoff, succeeds


async def test_the_doctor_passes_a_running_bot_and_messages_nobody(office):
    messages = [len(person.inbox) for person in (office.bob, office.cleo, office.ola)]
    output = await succeeds(office, "doctor")
    for topic in ("settings", "policy", "payments", "database", "key", "token", "people"):
        assert f"ok    {topic}" in output
    assert [len(person.inbox) for person in (office.bob, office.cleo, office.ola)] == messages


async def test_the_doctor_names_every_fix_at_once_and_creates_nothing(closed_office):
    office = closed_office
    broken_flows = '[flows.a]\ngraph = "gone.py:graph"\n[flows.status]\ngraph = "flows.order:graph"\n'
    office.configure(
        ORDERS + broken_flows, approver_ids="21,22,77", encryption_key=None, export_dir="nowhere"
    )
    office.cleo.phone.blocked = True

    status, output = await signoff(office, "doctor", RETRY_DELAY="soon", TIMEZONE="Mars/Olympus")

    expected = ["RETRY_DELAY", "TIMEZONE", "flows.a.graph", "flows.status", "EXPORT_DIR"]
    assert status == 1 and len(fixes(output)) == 7, output
    assert all(name in line for name, line in zip(expected, fixes(output), strict=False))
    assert "approver 22 can't be reached" in output and "approver 77 can't be reached" in output
    assert "/order loads" in output
    assert [path.name for path in office.folder.iterdir()] == ["signoff.toml"]


async def test_the_doctor_calls_nobody_in_place_of_a_mistyped_server(closed_office):
    closed_office.settings["telegram_bot_token"] = None
    status, output = await signoff(closed_office, "doctor", TELEGRAM_API_URL="127.0.0.1")
    assert status == 1 and "not checked until TELEGRAM_API_URL is fixed" in output


async def test_the_doctor_sees_a_tier_that_revocations_left_without_approvers(closed_office):
    office = await closed_office.open(TIERS)
    await office.ola.says("/revoke 24")
    status, output = await signoff(office, "doctor")
    assert status == 1 and "too few approvers above 10000 EUR" in output
