"""The web server behind the page with phones."""

import contextlib
import json
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.demo import invoices, samples
from bot.demo.chats import PNG_MAGIC, Message
from bot.demo.loopback import HOST, LoopbackServer
from bot.demo.markup import CAPTION_LIMIT, TEXT_LIMIT
from bot.demo.office import Office, Person
from bot.demo.refusals import Json
from bot.demo.suggestions import Suggestion, latest_threads, suggestions
from bot.demo.users import User
from bot.durations import DAY_S

STATIC = Path(__file__).parent / "static"
CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
MESSAGES_SHOWN = 200
REFRESH_S = 0.25  # for what changes outside Telegram, such as the provider's charges


class Page(LoopbackServer):
    def __init__(self, office: Office, port: int) -> None:
        super().__init__(port)
        self._office = office
        self._telegram = office.telegram
        self.app.middlewares.append(self._refuse_other_sites)
        self.route("GET", "/events", self._events)
        self.route("GET", "/files/{id}", self._download)
        self.route("GET", "/samples/{name}", self._sample)
        self.route("GET", r"/{name:(\w+\.\w+)?}", self._static)
        self.route("POST", "/send", self._send)
        self.route("POST", "/tap", self._tap)
        self.route("POST", "/switch", self._switch)

    async def announce(self) -> None:
        await self._office.prepare()
        print(f"The Signoff demo is at {self.url}")
        print(f"`signoff history` and `signoff audit` work on its data in {self._office.folder}")
        print("Ctrl-C stops it and deletes that folder.", flush=True)

    @web.middleware
    async def _refuse_other_sites(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # Any site open in the same browser can reach loopback, directly or through a name that it rebinds.
        own_origin = f"http://{request.host}"
        if request.host.partition(":")[0] not in (HOST, "localhost"):
            raise web.HTTPForbidden(text=f"Open the demo at {self.url}")
        if request.headers.get("Origin", own_origin) != own_origin:
            raise web.HTTPForbidden(text="Only the demo's own page may call it.")
        return await handler(request)

    async def _static(self, request: web.Request) -> web.Response:
        path = STATIC / (request.match_info["name"] or "index.html")
        if not path.is_file():
            raise web.HTTPNotFound
        return web.Response(body=path.read_bytes(), content_type=CONTENT_TYPES[path.suffix], headers=HEADERS)

    async def _events(self, request: web.Request) -> web.StreamResponse:
        """Streams the whole state at each change, so a page that reconnects has missed nothing."""
        stream = web.StreamResponse(headers=HEADERS | {"Content-Type": "text/event-stream"})
        await stream.prepare(request)
        sent = ""
        with contextlib.suppress(ConnectionError):
            while request.transport:
                if (state := json.dumps(self._state())) != sent:
                    await stream.write(f"data: {state}\n\n".encode())
                    sent = state
                await self._telegram.api.wait_for_change(REFRESH_S)
        return stream

    def _state(self) -> Json:
        office, threads = self._office, latest_threads(self._office)
        return {
            "bot": self._telegram.username,
            "up": office.bot_is_up,
            "switches": {"rail": office.rail, "language": office.language, "down": office.provider.down},
            "daysSkipped": office.ahead_s // DAY_S,
            "charges": office.provider.charged,
            "people": [
                {
                    **person._asdict(),
                    "commands": self._telegram.commands(person.id),
                    "suggestions": [offer._asdict() for offer in self._suggestions(person, threads)],
                    "messages": [
                        _shown(message)
                        for message in self._telegram.messages(person.id)[-MESSAGES_SHOWN:]
                        if not message.deleted
                    ],
                }
                for person in office.people
            ],
        }

    def _suggestions(self, person: Person, threads: dict[str, str]) -> list[Suggestion]:
        return suggestions(person, threads, self._office)

    async def _send(self, request: web.Request) -> web.Response:
        form = await request.post()
        user = self._user(form.get("person"))
        text = str(form.get("text", "")).replace("\r\n", "\n").strip()
        reply_to = _message(user, form["reply_to"]) if "reply_to" in form else None
        if isinstance(upload := form.get("file"), web.FileField):
            with upload.file:
                content = upload.file.read()
            if len(text) > CAPTION_LIMIT:
                raise web.HTTPBadRequest(text=f"A caption holds at most {CAPTION_LIMIT} characters.")
            if upload.content_type in ("image/png", "image/jpeg"):
                user.send(text, reply_to=reply_to, photo=content)
            else:
                user.send(text, reply_to=reply_to, document=(upload.filename, content))
        else:
            for start in range(0, len(text), TEXT_LIMIT):  # as Telegram's clients split a long paste
                user.send(text[start : start + TEXT_LIMIT], reply_to=reply_to)
        return web.json_response({})

    async def _tap(self, request: web.Request) -> web.Response:
        form = await request.post()
        user = self._user(form.get("person"))
        tap = user.tap(_message(user, form.get("message")), "", data=str(form.get("data", "")))
        try:
            await self._telegram.until(lambda: tap.answered_at, self._telegram.api.answer_within_s)
        except TimeoutError:
            raise web.HTTPGatewayTimeout(text="The bot didn't answer.") from None
        return web.json_response({"text": tap.answer, "alert": tap.alert})

    async def _switch(self, request: web.Request) -> web.Response:
        match dict(await request.post()):
            case {"rail": "provider"}:
                self._office.use_rail("provider")
            case {"rail": "bank"}:
                self._office.use_rail("bank")
            case {"language": "en" | "pl" as language}:
                self._office.use_language(str(language))
            case {"down": "true" | "false" as down}:
                self._office.provider.down = down == "true"
            case {"skip": "day"}:
                self._office.skip_day()
            case _:
                raise web.HTTPBadRequest(text="There is no such switch.")
        self._telegram.api.notify()
        return web.json_response({})

    async def _download(self, request: web.Request) -> web.Response:
        attachment = self._telegram.api.files.get(request.match_info["id"])
        if not attachment:
            raise web.HTTPNotFound
        name, content = attachment.file
        if attachment.kind == "photo":
            content_type = "image/png" if content.startswith(PNG_MAGIC) else "image/jpeg"
            return web.Response(body=content, content_type=content_type, headers=HEADERS)
        disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
        return web.Response(body=content, headers=HEADERS | {"Content-Disposition": disposition})

    async def _sample(self, request: web.Request) -> web.Response:
        today = datetime.fromtimestamp(self._office.now(), UTC).astimezone().date()
        match request.match_info["name"]:
            case "batch.csv":
                content = samples.BATCH
            case "complaint.txt":
                content = samples.COMPLAINT
            case "contract.pdf":
                content = samples.contract()
            case name if invoice := invoices.named(name, today):
                content = invoice
            case "statement.xml" | "returns.xml" as name if bank_file := self._office.last_bank_file():
                content = samples.statement(bank_file, returned=name == "returns.xml")
            case _:
                raise web.HTTPNotFound(text="There is no such sample.")
        return web.Response(body=content, headers=HEADERS)

    def _user(self, person_id: object) -> User:
        for user in self._office.users.values():
            if str(user.id) == person_id:
                return user
        raise web.HTTPBadRequest(text="There is no such person.")


def _message(user: User, message_id: object) -> Message:
    message = (
        user.chat.find(int(message_id)) if isinstance(message_id, str) and message_id.isdecimal() else None
    )
    if not message:
        raise web.HTTPBadRequest(text="That message is gone.")
    return message


def _shown(message: Message) -> Json:
    """Text and entities rather than HTML, so the page never parses anything that a person typed."""
    attachment, quoted = message.attachment, message.reply_to
    return {
        "id": message.id,
        "mine": not message.from_bot,
        "sender": message.sender["first_name"],
        "date": message.date,
        "edited": message.edited_at is not None,
        "text": message.text,
        "entities": message.entities,
        "keyboard": message.keyboard,
        "forceReply": message.force_reply,
        "quote": quoted
        and not quoted.deleted
        and {"sender": quoted.sender["first_name"], "text": quoted.text[:80]},
        "file": attachment
        and {
            "url": f"/files/{attachment.id}",
            "kind": attachment.kind,
            "name": attachment.file.name,
            "size": len(attachment.file.content),
        },
    }
