"""signoff start and signoff ask, which call a running bot. Scripts act on their exit codes."""

import json
import re
import secrets
import signal
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Never

from bot.client import COMMANDS
from bot.client.remote import Remote, Thread, Upload
from bot.problems import SetupError

ERROR, REJECTED, OTHERWISE = 1, 2, 3
EXIT_CODES = {"done": 0, "paid": 0, "queued": 0, "scheduled": 0, "rejected": REJECTED}
FILE_LIMIT = 20 * 1024 * 1024

HOW = (
    "It calls SIGNOFF_URL with SIGNOFF_TOKEN. After waiting, it exits 0 for done, paid, queued or scheduled, "
    "2 for rejected and 3 for any other ending. An error is 1."
)


def parser_of(command: str) -> ArgumentParser:
    parser = ArgumentParser(
        f"signoff {command}", description=COMMANDS[command], epilog=HOW, allow_abbrev=False
    )
    parser.add_argument("--key", metavar="K", help="running it again with the same key gives the same thread")
    if command == "ask":
        parser.add_argument("question", metavar="QUESTION")
    else:
        parser.add_argument("flow", metavar="FLOW")
        parser.add_argument("pairs", metavar="KEY=VALUE", nargs="*", help="its input")
        parser.add_argument("--file", metavar="F", type=Path, help="a file to send with it")
        parser.add_argument("--wait", action="store_true", help="wait for its end")
    return parser


def main(command: str, arguments: Sequence[str]) -> int:
    """Returns the exit code."""
    try:
        options = vars(parser_of(command).parse_intermixed_args(arguments))
    except SystemExit:  # with 2, which would pass for a rejection, or after its help with 0
        return 0 if [*arguments] == ["--help"] else ERROR
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # which is how CI stops a job
    try:
        return ask(**options) if command == "ask" else start(**options)
    except KeyboardInterrupt:
        print("signoff: stopped before there was an answer", file=sys.stderr)
    except (SetupError, OSError) as error:
        print(f"signoff: {error}", file=sys.stderr)
    return ERROR


def start(flow: str, pairs: Sequence[str], file: Path | None, key: str | None, wait: bool) -> int:
    remote, upload = Remote(), Upload(file.name, _read(file)) if file else None
    thread = remote.start(flow, as_json(pairs), upload, _key(key))
    thread = _wait(remote, thread) if wait else thread
    print(json.dumps(thread))
    return EXIT_CODES.get(thread["ending"] or "", OTHERWISE) if wait else 0


def ask(question: str, key: str | None) -> int:
    remote = Remote()
    thread = remote.start("ask", json.dumps({"question": question}), None, _key(key))
    try:
        thread = _wait(remote, thread)
    except KeyboardInterrupt:
        if key is None:  # then nobody can come back for the answer
            with suppress(SetupError):
                remote.cancel(thread)
        raise
    print(json.dumps(thread))
    if (thread["ending"], thread["result"]) == ("done", "approved") and thread["decided_by"]:
        return 0
    return REJECTED if thread["ending"] == "rejected" else OTHERWISE


def _wait(remote: Remote, thread: Thread) -> Thread:
    if thread["state"] != "ended" and sys.stderr.isatty():
        print(f"Waiting for {thread['id']}.", file=sys.stderr)
    return remote.until_ended(thread)


def _key(given: str | None) -> str:
    """An empty one is an unset variable, and a new key in its place would start a second thread."""
    if given is not None and not re.fullmatch(r"[!-~]([ -~]{0,253}[!-~])?", given):
        raise SetupError("--key: must be 1 to 255 ASCII characters")
    return given or secrets.token_urlsafe(18)


def _read(file: Path) -> bytes:
    with file.open("rb") as opened:
        if len(data := opened.read(FILE_LIMIT + 1)) > FILE_LIMIT:
            raise SetupError(f"--file: {file} is over {FILE_LIMIT >> 20} MB")
    return data


def as_json(pairs: Sequence[str]) -> str:
    """A value is JSON where it is JSON, else text. It goes as it was typed, so that 1.10 stays 1.10."""
    fields: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise SetupError(f"{pair[:40]!r} is no KEY=VALUE. Put a value with spaces in quotes")
        if name in fields:
            raise SetupError(f"{name} is given twice")
        fields[name] = value if _is_json(value) else json.dumps(value)
    return "{" + ", ".join(f"{json.dumps(name)}: {value}" for name, value in fields.items()) + "}"


def _is_json(value: str) -> bool:
    def refuse(word: str) -> Never:
        raise ValueError(word)

    try:
        json.loads(value, parse_constant=refuse)
        value.encode()  # an argument can hold bytes that are no text
    except ValueError, RecursionError:
        return False
    return True
