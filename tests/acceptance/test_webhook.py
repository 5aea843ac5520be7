"""Two deployments with one token don't take each other's updates unnoticed."""

import pytest

from bot.demo.refusals import BadRequest, Refusal
from bot.problems import SetupError
from tests.office import Office, free_port
from tests.terminal import fixes, signoff, succeeds


@pytest.fixture(autouse=True)
def quick_checks(monkeypatch):
    monkeypatch.setattr("bot.chat.webhook.CHECK_S", 0.02)


async def open_with_webhook(office, **settings):
    port = free_port()
    await office.open(**{"webhook_port": port, "webhook_url": f"http://127.0.0.1:{port}/hook"} | settings)
    return office.telegram.api.updates


async def the_fix(office):
    (fix,) = fixes((await signoff(office, "doctor")).output)
    return fix


async def test_a_polling_copy_refuses_to_start_until_the_webhook_is_removed_on_purpose(
    closed_office, tmp_path
):
    office = closed_office
    updates = await open_with_webhook(office)
    await office.anna.says("/help")
    assert "by the webhook at 127.0.0.1" in await succeeds(office, "doctor")
    (folder := tmp_path / "copy").mkdir()
    copy = Office(office.telegram, office.provider, folder, None)

    with pytest.raises(SetupError, match="another deployment's webhook"):
        await copy.open()
    assert "signoff remove-webhook" in await the_fix(copy) and updates.webhook_url

    await office.close()
    await succeeds(copy, "remove-webhook")
    assert "the webhook was removed" in await the_fix(office)
    try:
        await copy.open()
        assert await copy.anna.says("/help")
    finally:
        await copy.close()


async def test_a_deployment_goes_back_to_polling_by_itself_and_says_so(closed_office):
    await open_with_webhook(closed_office)
    await closed_office.anna.says("/help")
    office = await closed_office.open(webhook_url=None)
    await office.ola.gets("I removed my webhook")
    assert await office.anna.says("/help")


async def test_a_removed_webhook_is_set_again_and_a_replaced_one_is_reported(closed_office, caplog):
    office = closed_office
    updates = await open_with_webhook(office)
    await office.anna.says("/help")
    await updates.set_webhook("")
    await office.ola.gets("removed my webhook, and I have set it again")
    assert await office.anna.says("/help")

    await updates.set_webhook(other := f"http://localhost:{free_port()}/secret-path")
    await office.ola.gets("has them sent to localhost")
    assert "another deployment's webhook, at localhost" in await the_fix(office)
    assert updates.webhook_url == other and len(office.ola.got("has them sent to")) == 1
    assert "secret-path" not in caplog.text


async def test_a_polling_deployment_leaves_a_new_webhook_alone_and_reports_it(office):
    await office.telegram.api.updates.set_webhook(f"http://localhost:{free_port()}/")
    await office.ola.gets("has them sent to localhost")
    assert office.telegram.api.updates.webhook_url


async def test_a_second_poller_is_reported(closed_office):
    closed_office.telegram.fail(
        "getUpdates", Refusal(409, "Conflict: terminated by other getUpdates request"), times=3
    )
    office = await closed_office.open()
    await office.ola.gets("is fetching my updates")


async def test_telegrams_reason_for_refusing_a_webhook_is_passed_on(closed_office, caplog):
    office, ports = closed_office, "only on ports 80, 88, 443 or 8443"
    office.telegram.fail("setWebhook", BadRequest(f"bad webhook: Webhook can be set up {ports}"), times=1000)
    await open_with_webhook(office)
    await office.ola.gets(ports)
    assert ports in caplog.text and ports in await the_fix(office)


async def test_telegrams_reason_for_not_reaching_a_webhook_is_passed_on(closed_office):
    office = closed_office
    await open_with_webhook(office, webhook_url=f"{office.telegram.url}/nowhere")
    office.anna.phone.send("/help")
    await office.ola.gets("Wrong response from the webhook: 404")
    assert "Wrong response from the webhook: 404" in await the_fix(office)
