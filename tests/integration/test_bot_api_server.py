"""The embedded Bot API server and the stand-in provider, which every other test leans on."""

import asyncio
import json
from datetime import UTC, datetime

import aiohttp
import pytest
import segno
from aiohttp import web
from standardwebhooks.webhooks import Webhook
from telegram import Bot, InlineKeyboardButton, InlineKeyboardMarkup

from bot.demo.loopback import MEGABYTE, LoopbackServer
from bot.demo.parameters import TYPES
from tests.servers import Provider, Telegram

APPROVE = {"text": "✅ Approve", "callback_data": "yes"}
PAYMENT = {
    "reference": "pay-1",
    "amount": "15.00",
    "currency": "EUR",
    "payee": "Acme",
    "account": "DE89370400440532013000",
    "title": "toner",
}


@pytest.fixture
async def server():
    async with Telegram() as server:
        yield server


@pytest.fixture
def anna(server):
    return server.user(11, "Anna")


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as session:
        yield session


@pytest.fixture
def call(server, http):
    """Gives a call's result, or its error as text."""

    async def call(method, **params):
        async with http.post(f"{server.url}/bot{server.token}/{method}", json=params) as response:
            reply = await response.json()
        return reply["result"] if reply["ok"] else f"{reply['error_code']} {reply['description']}"

    return call


def keyboard(*rows):
    return {"inline_keyboard": list(rows)}


def texts(updates):
    return [update["message"]["text"] for update in updates]


async def test_python_telegram_bot_holds_a_conversation(server, anna, tmp_path):
    segno.make("x").save(tmp_path / "qr.png")
    bot = Bot(server.token, base_url=f"{server.url}/bot", base_file_url=f"{server.url}/file/bot")
    async with bot:
        anna.send("😀 /pay@signoff_demo_bot 1/2", document=("żółć.csv", b"a;b"))
        (update,) = await bot.get_updates()
        assert list(update.message.parse_caption_entities().values()) == ["/pay@signoff_demo_bot"]
        assert await (await update.message.document.get_file()).download_as_bytearray() == b"a;b"

        buttons = InlineKeyboardMarkup([[InlineKeyboardButton(**APPROVE)]])
        sent = await bot.send_message(11, "😀 <b>1 &lt; 2</b>", parse_mode="HTML", reply_markup=buttons)
        assert list(sent.parse_entities().values()) == ["1 < 2"]
        card = server.messages(11)[-1]
        tap = anna.tap(card, "Approve")
        (update,) = await bot.get_updates(offset=update.update_id + 1)
        await update.callback_query.answer("Thanks")
        await update.callback_query.edit_message_text("Approved")
        assert (tap.answer, card.first_text, card.text, card.buttons) == (
            "Thanks",
            "😀 1 < 2",
            "Approved",
            [],
        )

        sent = await bot.send_document(11, b"<xml/>", filename="płatność.xml", caption="12")
        await bot.send_document(11, sent.document.file_id)
        await bot.send_photo(11, (tmp_path / "qr.png").read_bytes())
        assert [message.file for message in server.messages(11)[2:4]] == [("płatność.xml", b"<xml/>")] * 2
        assert (await bot.get_chat(11)).first_name == "Anna"
    assert server.refused == []


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({"text": "😀" * 2049}, "message is too long"),
        ({"text": "<b> </b>"}, "text is empty"),
        ({"text": "1 < 2"}, "Unsupported start tag"),
        ({"text": "a<br>b"}, 'Unsupported start tag "br"'),
        ({"text": "<b>a"}, "Can't find end tag"),
        ({"text": "<b><i>a</b></i>"}, "Unmatched end tag"),
        ({"text": "a</b>"}, "Unexpected end tag"),
        ({"text": "<span>a</span>"}, "tg-spoiler"),
        ({"reply_markup": keyboard([{"text": "a", "callback_data": "ż" * 33}])}, "BUTTON_DATA_INVALID"),
        ({"reply_markup": keyboard([{"text": "a", "copy_text": {"text": "x" * 257}}])}, "COPY_TEXT_INVALID"),
        ({"reply_markup": keyboard([{"text": "a"}])}, "exactly one action"),
        ({"reply_markup": keyboard([APPROVE | {"style": "pink"}])}, "button style"),
        ({"reply_markup": keyboard([APPROVE] * 9)}, "markup is too long"),
        ({"reply_markup": keyboard(*[[APPROVE]] * 101)}, "markup is too long"),
        ({"reply_markup": "{"}, "can't parse"),
        ({"chat_id": None}, '"chat_id" is required'),
    ],
)
async def test_a_malformed_message_is_refused_and_noted(server, anna, call, params, reason):
    assert reason in await call("sendMessage", **{"chat_id": 11, "text": "a", "parse_mode": "HTML"} | params)
    assert [refused.method for refused in server.refused] == ["sendMessage"]
    assert server.messages(11) == []


async def test_length_is_counted_after_the_markup_is_taken_out(anna, call):
    sent = await call("sendMessage", chat_id=11, text=f"\n<code>{'&amp;' * 4096}</code>", parse_mode="HTML")
    assert sent["text"] == "&" * 4096
    assert sent["entities"] == [{"type": "code", "offset": 0, "length": 4096}]
    file_id = anna.send(document=("a.txt", b"a")).attachment.id
    assert "caption is too long" in await call(
        "sendDocument", chat_id=11, document=file_id, caption="a" * 1025
    )


async def test_errors_that_a_correct_bot_meets_are_not_noted_as_malformed(server, anna, call):
    await call("sendMessage", chat_id=11, text="card", reply_markup=keyboard([APPROVE]))
    (card,) = server.messages(11)
    await call("editMessageReplyMarkup", chat_id=11, message_id=card.id)
    assert "message is not modified" in await call("editMessageText", chat_id=11, message_id=1, text="card")

    stale_tap = anna.tap(card, "Approve")
    assert await call("answerCallbackQuery", callback_query_id=stale_tap.id) is True
    assert "query is too old" in await call("answerCallbackQuery", callback_query_id=stale_tap.id)
    server.api.answer_within_s = 0
    assert "query is too old" in await call("answerCallbackQuery", callback_query_id=anna.tap(card, "App").id)

    assert await call("deleteMessage", chat_id=11, message_id=card.id) is card.deleted is True
    assert "to edit not found" in await call("editMessageText", chat_id=11, message_id=card.id, text="b")
    assert await call("sendMessage", chat_id=12, text="a") == "400 Bad Request: chat not found"
    anna.blocked = True
    assert await call("sendMessage", chat_id=11, text="a") == "403 Forbidden: bot was blocked by the user"
    assert server.refused == []


async def test_a_wrong_token_is_unauthorized(server, http):
    async with http.get(f"{server.url}/bot1:wrong/getMe") as response:
        assert response.status == 401


async def test_a_migrated_group_names_its_new_id(server, http):
    server.migrate(server.group(-5, "Office"), -1005)
    url = f"{server.url}/bot{server.token}/sendMessage"
    async with http.post(url, data={"chat_id": "-5", "text": "a"}) as response:
        assert (await response.json())["parameters"] == {"migrate_to_chat_id": -1005}


async def test_a_file_over_20_megabytes_cannot_be_fetched(anna, call):
    message = anna.send(document=("big.bin", bytes(20 * MEGABYTE + 1)))
    assert await call("getFile", file_id=message.attachment.id) == "400 Bad Request: file is too big"


async def test_updates_stay_until_an_offset_confirms_them(server, anna, call):
    first, *_ = [anna.send(text) for text in "abc"]
    updates = await call("getUpdates", limit=2)
    assert texts(updates) == texts(await call("getUpdates", limit=2)) == ["a", "b"]
    offset = updates[-1]["update_id"] + 1
    assert texts(await call("getUpdates", offset=offset)) == ["c"]
    server.redeliver(first)
    assert await call("getUpdates", offset=offset + 1) == updates[:1]
    assert await call("getUpdates") == []


async def test_only_allowed_updates_and_what_a_group_says_to_the_bot_arrive(server, anna, call):
    await call("getUpdates", allowed_updates=["message"])
    forum = server.group(-1001, "Office", forum=True)
    anna.send("lunch?", chat=forum, topic=7)
    anna.edit(anna.send("/pay", chat=forum, topic=7), "/pay 5")
    updates = await call("getUpdates")
    assert texts(updates) == ["/pay"]
    assert updates[0]["message"]["message_thread_id"] == 7


async def test_of_two_pollers_one_gets_a_conflict_and_the_other_the_update(anna, call):
    polls = [asyncio.create_task(call("getUpdates", timeout=30)) for _ in range(2)]
    (ousted,), (waiting,) = await asyncio.wait(polls, return_when=asyncio.FIRST_COMPLETED)
    assert ousted.result().startswith("409 Conflict")
    anna.send("a")
    assert texts(await waiting) == ["a"]


async def test_a_webhook_gets_each_update_in_order_until_it_answers_200(server, anna, call):
    received = []

    async def receive(request):
        received.append((request.headers["X-Telegram-Bot-Api-Secret-Token"], *texts([await request.json()])))
        return web.Response(status=500 if len(received) == 1 else 200)

    hook = LoopbackServer()
    hook.route("POST", "/", receive)
    async with hook:
        anna.send("a")
        await call("setWebhook", url=hook.url, secret_token="s3")
        anna.send("b")
        await server.until(lambda: not server.api.updates)
        assert received == [("s3", "a"), ("s3", "a"), ("s3", "b")]
        assert (await call("getUpdates")).startswith("409")
        await call("deleteWebhook")
    assert await call("getUpdates") == []


async def test_the_narrowest_menu_applies(server, anna, call):
    server.user(12, "Bob", "pl")
    own = {"type": "chat", "chat_id": 11}
    await call("setMyCommands", commands=[{"command": "help", "description": "Help"}])
    await call("setMyCommands", commands=[{"command": "help", "description": "Pomoc"}], language_code="pl")
    await call("setMyCommands", commands=[{"command": "pay", "description": "Pay"}], scope=own)
    assert (server.commands(11), server.commands(12)) == ({"pay": "Pay"}, {"help": "Pomoc"})
    await call("deleteMyCommands", scope=own)
    assert server.commands(11) == {"help": "Help"}
    assert "INVALID" in await call("setMyCommands", commands=[{"command": "Pay", "description": "Pay"}])


async def test_faults_strike_the_chosen_chat_before_or_after_the_effect(server, anna, call):
    server.user(12, "Bob")
    for fault in (429, "drop", "lose"):
        server.fail("sendMessage", fault, chat_id=11, retry_after=3)
    await call("sendMessage", chat_id=12, text="spared")
    assert await call("sendMessage", chat_id=11, text="limited") == "429 Too Many Requests: retry after 3"
    for text in ("dropped", "lost"):
        with pytest.raises(aiohttp.ClientConnectionError):
            await call("sendMessage", chat_id=11, text=text)
    server.chaos = lambda method, params: 500
    await call("sendMessage", chat_id=11, text="failed")
    assert [message.text for message in server.messages(11)] == ["lost"]
    assert [made.status for made in server.calls] == [200, 429, 0, 0, 500]


async def test_methods_and_replies_match_the_published_specification(outside_data, server, anna, call):
    spec = json.loads((outside_data / "telegram-bot-api.json").read_text())
    spec_types = {int: "Integer", bool: "Boolean", list: "Array of", dict: tuple(spec["types"])}
    for method, (_, required) in server.api.methods.items():
        fields = {field["name"]: field for field in spec["methods"][method].get("fields", [])}
        assert {name for name in fields if fields[name]["required"]} <= set(required) <= set(fields)
        for name in fields.keys() & TYPES.keys():
            assert fields[name]["types"][0].startswith(spec_types[TYPES[name]]), name

    def conforms(value, name):
        if name.startswith("Array of "):
            return isinstance(value, list) and all(conforms(item, name[9:]) for item in value)
        if name not in spec["types"]:
            return type(value) is {"Integer": int, "String": str, "Boolean": bool}[name]
        if subtypes := spec["types"][name].get("subtypes"):
            return any(conforms(value, subtype) for subtype in subtypes)
        fields = {field["name"]: field for field in spec["types"][name]["fields"]}
        return {key for key in fields if fields[key]["required"]} <= value.keys() <= fields.keys() and all(
            any(conforms(item, kind) for kind in fields[key]["types"]) for key, item in value.items()
        )

    file_id = anna.send("/pay", document=("a.pdf", b"a"), forwarded=True).attachment.id
    anna.edit(anna.send("/pay", photo=b"a", chat=server.group(-1, "Office", forum=True), topic=3), "/pay 5")
    card = {
        "text": "<a href='tg://user?id=11'>a</a>",
        "parse_mode": "HTML",
        "reply_markup": keyboard([APPROVE]),
    }
    assert conforms(
        await call("sendMessage", chat_id=11, reply_parameters={"message_id": 1}, **card), "Message"
    )
    anna.tap(server.messages(11)[-1], "Approve")
    for method in ("getMe", "getUpdates", "getWebhookInfo", "getChat", "getFile"):
        result = await call(method, chat_id=11, file_id=file_id)
        assert result and conforms(result, spec["methods"][method]["returns"][0]), method


@pytest.fixture
async def provider():
    async with Provider() as provider:
        yield provider


@pytest.fixture
def pay(provider, http):
    async def pay(key, *, secret=provider.secret, **changes):
        body, now = json.dumps(PAYMENT | changes), datetime.now(UTC)
        headers = {
            "Idempotency-Key": key,
            "webhook-id": key,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(secret).sign(key, now, body),
        }
        try:
            async with http.post(provider.url, data=body, headers=headers) as response:
                return response.status
        except aiohttp.ClientConnectionError:
            return "silence"

    return pay


async def test_the_provider_charges_a_key_once_and_only_when_signed(provider, pay):
    assert await pay("a", secret=Provider().secret) == 401
    assert [await pay("a"), await pay("a"), await pay("a", amount="16.00")] == [200, 200, 409]
    assert provider.charges == [("pay-1", "15.00")]


async def test_the_provider_remembers_a_decline_but_not_an_outage(provider, pay):
    provider.fail(402)
    assert [await pay("a"), await pay("a")] == [402, 402]
    provider.down = True
    assert await pay("b") == 503
    provider.down = False
    provider.fail("drop")
    assert (await pay("b"), provider.charges) == ("silence", [])
    assert await pay("b") == 200


async def test_the_provider_can_charge_and_keep_its_reply(server, provider, pay):
    provider.fail("lose")
    provider.fail("hang")
    assert await pay("a") == "silence"
    held = asyncio.create_task(pay("b", reference="pay-2"))
    await server.until(lambda: len(provider.charges) == 2)
    assert not held.done()
    provider.release()
    assert await held == 200
