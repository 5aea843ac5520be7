"""signoff start and signoff ask, which call a running bot. Scripts act on their exit codes."""

import json
import re
import secrets
import signal
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Never

from bot.client import COMMANDS
from bot.client.remote import Remote, Thread, Upload, say
from bot.problems import SetupError

ERROR, REJECTED, OTHERWISE = 1, 2, 3
EXIT_CODES = {"done": 0, "paid": 0, "queued": 0, "scheduled": 0, "rejected": REJECTED}
FILE_LIMIT = 20 * 1024 * 1024
STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)  # Ctrl-C, CI or `timeout`, and a closed terminal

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
    for stop in STOPS:
        if signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
            signal.signal(stop, _stop)
    try:
        return ask(**options) if command == "ask" else start(**options)
    except KeyboardInterrupt:
        say("stopped before there was an answer")
    except (SetupError, OSError) as error:
        say(str(error))
    return ERROR


def _stop(*_signal: object) -> Never:
    """Signals often come in pairs, and the second must not cut the withdrawal short."""
    for stop in STOPS:
        signal.signal(stop, lambda *_signal: None)
    raise KeyboardInterrupt


def start(flow: str, pairs: Sequence[str], file: Path | None, key: str | None, wait: bool) -> int:
    remote, upload = Remote(), Upload(file.name, _read(file)) if file else None
    thread = remote.start(flow, as_json(pairs), upload, _key(key))
    thread = _wait(remote, thread, withdraws=False) if wait else thread
    print(json.dumps(thread))
    return EXIT_CODES.get(thread["ending"] or "", OTHERWISE) if wait else 0


def ask(question: str, key: str | None) -> int:
    remote = Remote()
    thread = remote.start("ask", json.dumps({"question": question}), None, _key(key))
    thread = _wait(remote, thread, withdraws=key is None)  # with no key, nobody can come back for the answer
    print(json.dumps(thread))
    if (thread["ending"], thread["result"]) == ("done", "approved") and thread["decided_by"]:
        return 0
    return REJECTED if thread["ending"] == "rejected" else OTHERWISE


def _wait(remote: Remote, thread: Thread, *, withdraws: bool) -> Thread:
    if thread["state"] == "ended":
        say(f"{thread['id']} has the same key and has already ended. Nobody is asked again")
        return thread
    try:
        say(f"waiting for {thread['id']}")
        return remote.until_ended(thread)
    except KeyboardInterrupt:
        say(_withdraw(remote, thread) if withdraws else f"{thread['id']} stays open")
        raise


def _withdraw(remote: Remote, thread: Thread) -> str:
    try:
        remote.cancel(thread)
    except SetupError as error:
        return f"couldn't withdraw {thread['id']}: {error}"
    return f"{thread['id']} is withdrawn"


def _key(given: str | None) -> str:
    """With an unset variable, "deploy-$ID" is the same for each job, and one approval would pass them all."""
    if given is None:
        return secrets.token_urlsafe(18)
    if not given or given != given.strip(" -_.:/#@"):
        raise SetupError(f"--key: {given[:40]!r} looks cut short. Is a variable in it unset?")
    if not re.fullmatch(r"[ -~]{1,255}", given):
        raise SetupError("--key: must be 1 to 255 ASCII characters")
    return given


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
