"""A stand-in for the payment provider at the far end of the HTTP rail."""

import base64
import json
import secrets

from aiohttp import web
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from bot.demo.loopback import LoopbackServer, hang_up
from bot.demo.refusals import Json

FIELDS = ("reference", "amount", "currency", "payee", "account", "title")


class Provider(LoopbackServer):
    def __init__(self) -> None:
        super().__init__()
        self.secret = "whsec_" + base64.b64encode(secrets.token_bytes(24)).decode()
        self.charged: list[Json] = []  # the body of each real charge
        self.down = False
        self._outcomes: dict[str, tuple[bytes, int]] = {}  # by key: the first body, and the status it got
        self.route("POST", "/{path:.*}", self._serve)

    async def _serve(self, request: web.Request) -> web.Response:
        try:
            raw = await request.read()
            Webhook(self.secret).verify(raw, dict(request.headers), json_parse=False)
        except ConnectionError:  # the caller died halfway through its request
            return hang_up(request)
        except WebhookVerificationError, ValueError:
            return reply(401, "bad signature")
        key, body = request.headers.get("Idempotency-Key"), _payment(raw)
        if not key or not body:
            return reply(400, f"needs an Idempotency-Key and the fields {', '.join(FIELDS)}")
        return await self._pay(request, key, raw, body)

    async def _pay(self, request: web.Request, key: str, raw: bytes, body: Json) -> web.Response:
        return reply(503, "down") if self.down else self._charge_once(key, raw, body)

    def _charge_once(self, key: str, raw: bytes, body: Json) -> web.Response:
        if key not in self._outcomes:
            self._outcomes[key] = raw, 200
            self.charged.append(body)
        first_raw, status = self._outcomes[key]
        if raw != first_raw:
            return reply(409, "this key was used with another body")
        return reply(status, "paid" if status == 200 else "declined")


def _payment(raw: bytes) -> Json | None:
    try:
        body: Json = json.loads(raw)
        return body if all(isinstance(body[name], str) for name in FIELDS) else None
    except ValueError, TypeError, KeyError:
        return None


def reply(status: int, outcome: str) -> web.Response:
    reason = {"reason": "refused by the bank"} if outcome == "declined" else {}
    return web.json_response({"status": outcome, **reason}, status=status)
