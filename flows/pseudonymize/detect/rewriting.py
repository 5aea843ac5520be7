"""A text with some of its pieces spelled more briefly, and the way back to the original's offsets."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable

from flows.pseudonymize.spans import Span


class Rewritten:
    """A piece of a text that starts at `start`. `source` is where that text came from, if anywhere."""

    __slots__ = ("_places", "_removed", "_source", "text")

    def __init__(self, text: str, start: int = 0, source: Rewritten | None = None) -> None:
        self.text, self._source = text, source
        self._places: list[int] = []  # offsets in `text` at which characters were taken out
        self._removed = [start]  # how many, up to and including each place

    def rewrite(self, pattern: re.Pattern[str], spell: Callable[[re.Match[str]], str]) -> None:
        """Call it once."""

        def respelled(match: re.Match[str]) -> str:
            if len(new := spell(match)) != len(match[0]):
                self._removed.append(self._removed[-1] + len(match[0]) - len(new))
                self._places.append(match.end() - self._removed[-1] + self._removed[0])
            return new

        self.text = pattern.sub(respelled, self.text)

    def in_original(self, spans: Iterable[Span]) -> list[Span]:
        if self._places or self._removed[0]:
            spans = [Span(self.offset(start), self.offset(end), kind) for start, end, kind in spans]
        return self._source.in_original(spans) if self._source else list(spans)

    def offset(self, offset: int) -> int:
        """In the text that this one is a piece of."""
        return offset + self._removed[bisect_right(self._places, offset)]
