"""signoff start and signoff ask, which call a running bot. Scripts act on their exit codes."""

import json
import re
import secrets
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Never

import typer
from typer.core import TyperCommand

from bot.problems import SetupError

if TYPE_CHECKING:
    from bot.cli.remote import Remote, Thread

ERROR, REJECTED, OTHERWISE = 1, 2, 3
EXIT_CODES = {"done": 0, "paid": 0, "queued": 0, "scheduled": 0, "rejected": REJECTED}
FILE_LIMIT = 20 * 1024 * 1024

Key = Annotated[
    str | None,
    typer.Option("--key", metavar="K", help="Running it again with the same key gives the same thread."),
]


class Careful(TyperCommand):
    """A mistake in the arguments must pass neither for a rejection, which is 2, nor for an approval."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        wants_only_help = args == ["--help"]
        try:
            return super().parse_args(ctx, args)
        except Exception as error:  # Typer's usage errors, and the exit after its help
            if hasattr(error, "exit_code") and not wants_only_help:
                error.exit_code = ERROR
            raise


def start(
    flow: Annotated[str, typer.Argument(metavar="FLOW")],
    pairs: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Its input.")] = None,
    file: Annotated[Path | None, typer.Option("--file", metavar="F", help="A file to send with it.")] = None,
    key: Key = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for its end, and exit as `ask` does.")] = False,
) -> None:
    """Start a thread at SIGNOFF_URL with SIGNOFF_TOKEN, and print it as JSON."""
    from bot.cli.remote import Remote, Upload

    remote, upload = Remote(), Upload(file.name, _read(file)) if file else None
    with _interruptible():
        thread = remote.start(flow, as_json(pairs or []), upload, _key(key))
        thread = _wait(remote, thread) if wait else thread
    print(json.dumps(thread))
    if wait:
        sys.exit(EXIT_CODES.get(thread["ending"] or "", OTHERWISE))


def ask(question: Annotated[str, typer.Argument(metavar="QUESTION")], key: Key = None) -> None:
    """Ask the approvers, and wait.

    Exits 0 if they approve, 2 if they reject, 3 if it is cancelled or expires, and 1 on an error.
    It calls SIGNOFF_URL with SIGNOFF_TOKEN.
    """
    from bot.cli.remote import Remote

    remote = Remote()
    with _interruptible():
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
        return
    sys.exit(REJECTED if thread["ending"] == "rejected" else OTHERWISE)


def _wait(remote: Remote, thread: Thread) -> Thread:
    if thread["state"] != "ended" and sys.stderr.isatty():
        print(f"Waiting for {thread['id']}.", file=sys.stderr)
    return remote.until_ended(thread)


@contextmanager
def _interruptible() -> Iterator[None]:
    """CI stops a job with SIGTERM, and a person with Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        raise SetupError("stopped before there was an answer") from None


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
