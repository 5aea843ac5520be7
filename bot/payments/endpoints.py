"""What payments add to the API: a program's request, and the provider's callback."""

import re

from aiohttp import web
from pydantic import BaseModel, Field
from standardwebhooks import Webhook, WebhookVerificationError

from bot.api import bodies
from bot.api.calls import Desk, Endpoints, Failure, Route, Submission, header, only_text
from bot.engine.core import Request, Tx
from bot.engine.requesters import NOBODY
from bot.engine.values import visible
from bot.payments import callbacks, categories, flow
from bot.payments.completing import completed, today
from bot.payments.invoice_requests import request_from_invoice
from bot.payments.setup import rail_for
from flows.payment.payment import LABELS, SUMS
from flows.payment.reading.fields import BadField, blaming
from flows.payment.reading.request import from_fields
from flows.text import _

REASON_LIMIT = 200
UNCHECKED = _("A program sent it, and no person has checked it yet")


async def read(desk: Desk, sent: Submission) -> Request:
    """A doubt forces an approval, so each request has one."""
    typed = only_text(sent.fields, [*LABELS])
    typed |= {name: _number(name, typed[name]) for name in SUMS if typed.get(name)}
    if "currency" in typed and not typed["currency"].strip():
        raise Failure(422, "It is empty. Use a code such as EUR or PLN.", "input.currency")
    owner_id = sent.token.owner_id or NOBODY

    def prepare(tx: Tx) -> Request:
        payment = completed(tx, from_fields(typed, tx.settings.default_currency, today(tx)))
        fitted = rail_for(tx.settings, tx.config).fit(payment)
        return flow.request_for(tx.vault, {0: fitted}, doubts={0: [UNCHECKED]})

    try:
        if category := typed.get("category", "").strip().removeprefix("#").lower():
            typed["category"] = category
            with blaming("category"):
                await desk.read(lambda tx: categories.require(tx, owner_id, category))
        if sent.file:
            return await request_from_invoice(desk.engine, *sent.file, typed, owner_id, [UNCHECKED])
        return await desk.read(prepare)
    except BadField as refusal:
        raise Failure(422, str(refusal), f"input.{refusal.field}") from None


def _number(field: str, text: str) -> str:
    """A program's point is a decimal point. A person's 12.345 is twelve thousand, which 12.3450 can't be."""
    if not (number := re.fullmatch(r"[0-9]{1,15}(?:\.([0-9]{1,18}))?", text)):
        raise Failure(422, "Must be a number such as 1500 or 1500.50, with no other mark.", f"input.{field}")
    return f"{text}0" if len(number[1] or "") == 3 else text


class Notice(BaseModel):
    outcome: callbacks.Outcome
    reason: str | None = Field(None, description="For a decline. Its requester is told.")
    reference: str | None = Field(None, description="As in the path, which the signature doesn't cover.")


async def outcome(desk: Desk, request: web.Request) -> web.Response:
    settings, reference = desk.engine.settings, request.match_info["reference"]
    if not (settings.payment_secret and (provider := rail_for(settings, desk.engine.config).provider)):
        raise Failure(404, "Payments go through no provider, since PAYMENT_URL is not set.")
    body = await bodies.raw(request)
    try:
        Webhook(settings.payment_secret).verify(body, dict(request.headers), json_parse=False)
    except WebhookVerificationError, ValueError, OverflowError:
        wrong = "It is missing or wrong, or over five minutes old. Sign with PAYMENT_SECRET."
        raise Failure(401, wrong, "webhook-signature") from None
    said = bodies.validate(Notice, bodies.decode(body)[0])
    if said.reference not in (None, reference) or not reference.isprintable():
        raise Failure(422, "The path names another payment.", "reference")
    reason = visible(" ".join((said.reason or "").split()))[:REASON_LIMIT] or None
    word = callbacks.Word(request.headers["webhook-id"], reference, said.outcome, reason)
    match await desk.write(lambda tx: callbacks.hear(tx, word, provider)):
        case "agreed":
            return web.json_response({"outcome": said.outcome, "reference": reference})
        case "no such payment":
            raise Failure(404, "There is no such payment.", "reference")
        case "id reused":
            raise Failure(409, "It was used for another payment.", "webhook-id")
        case "too early":
            raise Failure(503, "Our own call about this payment is still under way.", retry_s=5)
        case "contradicted":
            raise Failure(409, "Our books say otherwise. The admins have been told.", "outcome")


ENDPOINTS = Endpoints(
    {flow.NAME: read},
    [
        Route(
            name="reportOutcome",
            method="POST",
            path="/v1/payments/{reference}/outcome",
            handler=outcome,
            summary="The payment provider settles a payment that it had accepted.",
            parameters=[
                header("webhook-id", "New for each message, and the same for each repeat of it."),
                header("webhook-timestamp", "Unix seconds, within five minutes of now."),
                header("webhook-signature", "By Standard Webhooks, with PAYMENT_SECRET."),
            ],
            body=Notice,
            answer=Notice,
            needs_token=False,
            failures={
                400: "The body can't be read.",
                401: "The signature is wrong or old.",
                404: "There is no such payment.",
                409: "The books say otherwise, or the id was used for another payment.",
                413: "The body is too large.",
                422: "A field is wrong.",
                429: "Too many wrong signatures.",
                503: "Repeat the call after Retry-After.",
            },
        )
    ],
)
