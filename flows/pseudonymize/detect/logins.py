"""Once a name or a login is known, finds the logins made from it and its other appearances."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import permutations

from flows.pseudonymize.detect.folding import LETTER, bare
from flows.pseudonymize.detect.words import WORD, look_up
from flows.pseudonymize.spans import Span

_CANDIDATE = re.compile(
    rf"(?<![{LETTER}\d])([a-z]{{1,30}}+)(?:[._-]([a-z]{{1,30}}+))?(\d{{0,4}})(?![{LETTER}\d])"
)
_ANY_VALUE = re.compile(r"[\w-](?:[\w.!#$%*+-]*[\w!#$%*-])?")
_SHORTEST = 4


class Logins:
    def __init__(self, names: Iterable[str]) -> None:
        self._made: set[str] = set()
        for name in names:
            for one, other in permutations(WORD.findall(bare(name))[:4], 2):
                if len(other) > 2:
                    self._made |= {
                        one + other,
                        one[0] + other,
                        other + one[0],
                        one[:2] + other,
                        one[:3] + other,
                    }

    def find(self, text: str) -> Iterator[Span]:
        """Such as "akrol", "adam.krol" and "krola2" for Adam Król."""
        for match in _CANDIDATE.finditer(text) if self._made else ():
            if (letters := match[1] + (match[2] or "")) in self._made and len(letters) >= _SHORTEST:
                is_a_word = match[0].isalpha() and any(
                    look_up(letters, polish).ordinary for polish in (True, False)
                )
                if not is_a_word:
                    yield Span(*match.span(), "USERNAME")


def find_known(text: str, known: Mapping[str, str]) -> Iterator[Span]:
    """Logins, secrets and codes that are `known`, with their kind, from a place where they had a label."""
    for match in _ANY_VALUE.finditer(text):
        if len(match[0]) >= _SHORTEST and (kind := known.get(match[0])):
            yield Span(*match.span(), kind)
