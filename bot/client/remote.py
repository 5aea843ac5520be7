"""Calls a running bot's API, and rides out its restarts."""

import json
import os
import re
import secrets
import sys
import time
from contextlib import suppress
from email.message import Message
from http.client import HTTPException
from typing import NamedTuple, TypedDict, cast
from urllib.error import HTTPError, URLError
from urllib.parse import quote, urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from bot.hosts import is_loopback
from bot.problems import SetupError

WAIT_S = 30  # under the minute after which proxies give up
UPLOAD_S = 240  # reading an invoice may take three minutes
FIRST_CONTACT_S = 20  # until the bot has been reached at all, since SIGNOFF_URL may just be wrong
OUTAGE_S = 30 * 60
PAUSE_S = (0.1, 2.0)  # between two tries: the first, and the longest
LATER = (408, 429, 502, 503, 504)
GIVEN_AS = {"Idempotency-Key": "--key", "Authorization": "SIGNOFF_TOKEN"}  # the headers that errors name


class Thread(TypedDict):
    id: str
    state: str
    ending: str | None
    result: object
    decided_by: list[int]


class Upload(NamedTuple):
    name: str
    data: bytes


class _NoRedirects(HTTPRedirectHandler):
    """The token would follow them."""

    def redirect_request(self, *_details: object) -> None:
        return None


def say(words: str) -> None:
    with suppress(OSError):  # the terminal may be gone
        print(f"signoff: {words}", file=sys.stderr)


def _address() -> tuple[str, bool]:
    """The API's root, and whether a proxy may carry calls to it."""
    url = os.environ.get("SIGNOFF_URL", "").strip().rstrip("/")
    with suppress(ValueError):
        parts = urlsplit(url)
        is_bare = re.fullmatch(r"[!-~]+", url) and not (parts.query or parts.fragment or "@" in parts.netloc)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and is_bare:
            is_local, is_meant = is_loopback(parts.hostname), os.environ.get("SIGNOFF_ALLOW_HTTP") == "true"
            if parts.scheme == "http" and not (is_local or is_meant):
                raise SetupError(
                    "SIGNOFF_URL: plain http would show the token to the network. "
                    "Use https://, or set SIGNOFF_ALLOW_HTTP=true if that network is yours alone"
                )
            return url.removesuffix("/v1"), parts.scheme == "https" and not is_local
    raise SetupError("SIGNOFF_URL: set it to the bot's API, such as https://signoff.example.com")


class Remote:
    def __init__(self) -> None:
        self._url, may_proxy = _address()
        self._token = os.environ.get("SIGNOFF_TOKEN", "").strip()
        if not re.fullmatch(r"[!-~]+", self._token):
            raise SetupError("SIGNOFF_TOKEN: set it to what `signoff token create` printed")
        self._opener = build_opener(_NoRedirects, ProxyHandler(None if may_proxy else {}))
        self.patience_s: float = FIRST_CONTACT_S

    def start(self, flow: str, input_json: str, file: Upload | None, key: str) -> Thread:
        """Each try has the same key, so a lost reply makes no second thread."""
        kind, body = "application/json", f'{{"flow": {json.dumps(flow)}, "input": {input_json}}}'.encode()
        if file:
            kind, body = _form(flow, input_json, file)
        headers = {"Content-Type": kind, "Idempotency-Key": key}
        return self._call("/v1/threads", body, headers, UPLOAD_S if file else WAIT_S)

    def until_ended(self, thread: Thread) -> Thread:
        while thread["state"] != "ended":
            thread = self._call(f"/v1/threads/{quote(thread['id'])}?wait={WAIT_S}", None, {}, 2 * WAIT_S)
        return thread

    def cancel(self, thread: Thread) -> None:
        """One short try, for a command that is being stopped."""
        self.patience_s = 0
        self._call(f"/v1/threads/{quote(thread['id'])}/cancel", b"", {}, 3)

    def _call(self, path: str, body: bytes | None, headers: dict[str, str], timeout_s: float) -> Thread:
        headers = headers | {"Authorization": f"Bearer {self._token}", "User-Agent": "signoff"}
        failing_since, pause_s = None, PAUSE_S[0]
        while True:
            try:
                with self._opener.open(Request(self._url + path, body, headers), timeout=timeout_s) as reply:
                    thread = _thread(reply.read())
                self.patience_s = OUTAGE_S
                return thread
            except HTTPError as error:
                cause, asked_s = _said(error), _retry_after(error.headers)
                if error.code not in LATER:
                    raise SetupError(cause) from None
            except (OSError, HTTPException) as error:
                reason = error.reason if isinstance(error, URLError) else error
                cause, asked_s = f"can't reach {self._url}: {reason}", 0
                if isinstance(reason, ValueError):  # a certificate, which no waiting mends
                    raise SetupError(cause) from None
                if self.patience_s and not isinstance(error, URLError):  # it was sent, and may have arrived
                    self.patience_s = OUTAGE_S
            if failing_since is None:
                failing_since = time.monotonic()
                if self.patience_s:
                    say(f"{cause}. Trying again.")
            if time.monotonic() - failing_since >= self.patience_s:
                raise SetupError(cause)
            time.sleep(max(pause_s, asked_s))
            pause_s = min(2 * pause_s, PAUSE_S[1])


def _form(flow: str, input_json: str, file: Upload) -> tuple[str, bytes]:
    boundary, name = secrets.token_hex(16), quote(file.name, safe="", errors="replace")
    parts = {
        'name="flow"': flow.encode(errors="replace"),
        'name="input"': input_json.encode(),
        f"name=\"file\"; filename*=UTF-8''{name}": file.data,
    }
    body = b"".join(
        f"--{boundary}\r\nContent-Disposition: form-data; {names}\r\n\r\n".encode() + data + b"\r\n"
        for names, data in parts.items()
    )
    return f"multipart/form-data; boundary={boundary}", body + f"--{boundary}--\r\n".encode()


def _thread(reply: bytes) -> Thread:
    with suppress(ValueError):
        match thread := json.loads(reply):
            case {"id": str(), "state": str(), "ending": str() | None, "result": _, "decided_by": list()}:
                return cast(Thread, thread)
    raise SetupError("SIGNOFF_URL: what answers there is not Signoff's API")


def _said(error: HTTPError) -> str:
    with error, suppress(ValueError, TypeError, KeyError, OSError, HTTPException):
        field, colon, rest = str(json.loads(error.read())["error"]).removesuffix(".").partition(":")
        return GIVEN_AS.get(field, field) + colon + rest
    return f"SIGNOFF_URL answered HTTP {error.code}"


def _retry_after(headers: Message) -> int:
    seconds = headers.get("Retry-After", "")
    return min(int(seconds), 60) if re.fullmatch(r"[0-9]{1,6}", seconds) else 0
