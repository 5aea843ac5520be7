"""What `signoff doctor` finds, printed as it is found."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from bot.problems import SetupError


class Findings:
    def __init__(self) -> None:
        self.failures = 0
        self._wrong: set[str] = set()  # settings for which a default stands in

    def _say(self, mark: str, colour: str, topic: str, text: str) -> None:
        typer.echo(f"{typer.style(f'{mark:4}', fg=colour)}  {topic:9} {text}")

    def ok(self, topic: str, text: str) -> None:
        self._say("ok", "green", topic, text)

    def note(self, topic: str, text: str) -> None:
        self._say("note", "yellow", topic, text)

    def fail(self, topic: str, text: str) -> None:
        self.failures += 1
        self._say("FIX", "red", topic, text)

    @contextmanager
    def check(self, topic: str) -> Iterator[None]:
        try:
            yield
        except (SetupError, OSError) as error:
            self.fail(topic, str(error))

    def can_check(self, topic: str, *settings: str) -> bool:
        if wrong := self._wrong.intersection(settings):
            self.note(topic, f"not checked until {min(wrong).upper()} is fixed")
        return not wrong
