"""A program that calls the office's API, and the provider calling back."""

import asyncio
import json
import secrets
import sys
from datetime import UTC, datetime
from typing import NamedTuple

import aiohttp
from standardwebhooks import Webhook

from bot.engine import tokens
from tests.office import ACME, FLOWS, free_port

REFUNDS = f'[flows.refund]\ngraph = "{FLOWS}:refund"\n'
PAYMENT = {"amount": "7.50", "currency": "EUR", "payee": "Acme GmbH", "account": ACME, "title": "toner"}


class Reply(NamedTuple):
    status: int
    body: object
    headers: object

    @property
    def problem(self):
        return self.status, self.body["field"]


class Program:
    def __init__(self, office, token=None, port=None):
        self.office, self.token = office, token
        self.url = f"http://127.0.0.1:{port or office.settings['api_port']}"

    async def call(self, method, path, headers=(), **options):
        headers = ({"Authorization": f"Bearer {self.token}"} if self.token else {}) | dict(headers)
        async with aiohttp.request(method, self.url + path, headers=headers, **options) as reply:
            body = await (reply.json() if reply.content_type == "application/json" else reply.read())
            return Reply(reply.status, body, reply.headers)

    async def posts(self, key=None, **options):
        return await self.call(
            "POST", "/v1/threads", {"Idempotency-Key": key or secrets.token_hex()}, **options
        )

    async def starts(self, flow, *, key=None, file=None, **fields):
        """Returns the reply once everything has settled."""
        if file:
            form = aiohttp.FormData({"flow": flow, "input": json.dumps(fields)}, quote_fields=False)
            form.add_field("file", file[1], filename=file[0])
        reply = await self.posts(key, **{"data": form} if file else {"json": {"flow": flow, "input": fields}})
        await self.office.settled()
        return reply

    async def gets(self, path):
        return await self.call("GET", f"/v1/threads/{path}")

    async def sees(self, thread):
        return (await self.gets(thread)).body

    async def cancels(self, thread):
        reply = await self.call("POST", f"/v1/threads/{thread}/cancel")
        await self.office.settled()
        return reply

    async def runs(self, *arguments, **variables):
        """Starts a real `signoff` command that has nothing but the address and the token."""
        environment = {"SIGNOFF_URL": self.url, "SIGNOFF_TOKEN": self.token, **variables}
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "bot", *map(str, arguments), env=environment, stdout=-1, stderr=-1
        )
        self.office.processes.append(process)
        return process


async def finished(process):
    """Its exit code, and the thread that it printed or else its error."""
    output, errors = await process.communicate()
    return process.returncode, json.loads(output) if output else errors.decode()


async def open_with_api(office, toml=None, **settings):
    return await office.open(toml, api_port=free_port(), **settings)


async def program(office, name, flows, owner=None):
    token = await office.engine.write(
        lambda tx: tokens.create(tx, name, flows.split(","), owner and owner.id)
    )
    await office.settled()
    return Program(office, token)


async def revoke(office, name):
    await office.engine.write(lambda tx: tokens.revoke(tx, name))
    await office.settled()


async def calls_back(office, reference, outcome, /, *, id=None, secret=None, at=None, **more):
    body, id, at = (
        json.dumps({"outcome": outcome, **more}),
        id or secrets.token_hex(),
        at or datetime.now(UTC),
    )
    headers = {
        "Webhook-Id": id,
        "webhook-timestamp": str(int(at.timestamp())),
        "webhook-signature": Webhook(secret or office.provider.secret).sign(id, at, body),
    }
    return await Program(office).call("POST", f"/v1/payments/{reference}/outcome", headers, data=body)
