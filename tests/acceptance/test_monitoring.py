"""The metrics and the health check."""

import re
from pathlib import Path
from unittest.mock import patch

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from bot.store.database import Unavailable
from tests.office import free_port


async def fetch(office, path):
    address = f"http://127.0.0.1:{office.settings['metrics_port']}{path}"
    async with aiohttp.ClientSession() as session, session.get(address) as response:
        return response.status, await response.text()


async def metrics(office):
    _status, page = await fetch(office, "/metrics")
    samples = (sample for family in text_string_to_metric_families(page) for sample in family.samples)
    return {
        sample.labels.get("state", sample.name.removeprefix("signoff_")): sample.value for sample in samples
    }


async def test_metrics_count_threads_waits_retries_and_unsent_messages(closed_office):
    office = await closed_office.open(metrics_port=free_port(), retry_delay="1d", retry_limit=5)
    assert {value for name, value in (await metrics(office)).items() if "silence" not in name} == {0}
    await office.has_paid()
    await office.anna.says("/pay 5000 Acme GmbH for desks")
    await office.waits("2h")
    office.provider.down = True
    await office.anna.says("/pay 20 Acme GmbH for toner")
    office.telegram.fail("sendMessage", 429, retry_after=600)
    office.anna.phone.send("/help")
    await office.until(lambda: any(call.status == 429 for call in office.telegram.calls))
    office._ahead_s += 60

    found = await metrics(office)

    assert [found[state] for state in ("running", "waiting", "retrying", "stuck", "ended")] == [0, 1, 1, 0, 1]
    assert (found["retries"], found["outbox_messages"]) == (1, 1)
    assert found["oldest_wait_seconds"] // 3600 == 2 and 60 <= found["outbox_lag_seconds"] < 3600


async def test_health_fails_while_updates_cant_be_fetched_and_comes_back(closed_office):
    office = await closed_office.open(metrics_port=free_port())
    assert await fetch(office, "/health") == (200, "ok\n")
    office.telegram.chaos = lambda method, _params: 502 if method == "getUpdates" else None
    office.anna.phone.send("/help")  # ends the poll that was already waiting
    await office.until(lambda: any(call.status == 502 for call in office.telegram.calls))
    office._ahead_s += 121
    status, text = await fetch(office, "/health")
    assert status == 503 and "no updates from Telegram" in text
    office.telegram.chaos = None
    await office.anna.says("/help")
    assert await fetch(office, "/health") == (200, "ok\n")


async def test_health_asks_telegram_whether_a_quiet_webhook_works(closed_office, monkeypatch):
    monkeypatch.setattr("bot.chat.webhook.CHECK_S", 0.01)
    port = free_port()
    office = await closed_office.open(
        metrics_port=free_port(), webhook_port=port, webhook_url=f"http://127.0.0.1:{port}/"
    )

    async def health_much_later():
        def checks():
            return sum(call.method == "getWebhookInfo" for call in office.telegram.calls)

        seen = checks()
        await office.until(lambda: checks() > seen + 1)
        office._ahead_s += 3600
        await office.until(lambda: checks() > seen + 5)
        return (await fetch(office, "/health"))[0]

    assert await health_much_later() == 200
    await office.telegram.api.updates.set_webhook(f"http://127.0.0.1:{port}/another")
    assert await health_much_later() == 503


async def test_health_fails_when_the_database_cant_be_reached(closed_office):
    office = await closed_office.open(metrics_port=free_port())
    with patch.object(office.engine, "read", side_effect=Unavailable("gone")):
        assert await fetch(office, "/health") == (503, "the database can't be reached\n")


def test_the_deployment_guide_names_every_metric():
    root = Path(__file__).parents[2]
    guide = (root / "docs/deployment.md").read_text()
    names = re.findall(r'^ +\("(\w+)", "', (root / "bot/monitoring.py").read_text(), re.MULTILINE)
    assert len(names) > 5 and [name for name in names if f"signoff_{name}" not in guide] == []
