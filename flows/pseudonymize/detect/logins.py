"""Once a name or a login is known, finds the logins made from it and its other appearances."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import permutations

from flows.pseudonymize.detect.folding import LETTER, bare
from flows.pseudonymize.detect.lexicon import RARE, english_frequency, lists, polish_readings, with_accents
from flows.pseudonymize.detect.words import WORD, look_up
from flows.pseudonymize.spans import Span

_WORDS = re.compile(rf"(?<![{LETTER}\d])(?=[a-z._-]{{4}})[a-z]++(?:[._-][a-z]++)?\d{{0,4}}+(?![{LETTER}\d])")
_ANY_VALUE = re.compile(r"[\w-](?:[\w.!#$%*+-]*[\w!#$%*-])?")
_SHORTEST = 4
_SHORTEST_ALONE = 6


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
        words = set(_WORDS.findall(text))
        logins = {word for word in words if self._is_login(word)}
        for match in _WORDS.finditer(text) if logins else ():
            if match[0] in logins:
                yield Span(*match.span(), "USERNAME")

    def _is_login(self, word: str) -> bool:
        letters = word if word.isalpha() else "".join(filter(str.isalpha, word))
        if letters in self._made:
            return word != letters or not any(look_up(word, polish).ordinary for polish in (True, False))
        # An initial and a surname that is nothing else, as "mgallagher", needs no name beside it.
        return (
            len(letters) > _SHORTEST_ALONE
            and letters[1:] in lists().surnames
            and english_frequency(letters) == RARE
            and look_up(letters[1:], False).only_personal
            and letters not in lists().surnames
            and not any(polish_readings(with_accents(letters)))
        )


def find_known(text: str, known: Mapping[str, str]) -> Iterator[Span]:
    """Logins, secrets and codes that are `known`, with their kind, from a place where they had a label."""
    for match in _ANY_VALUE.finditer(text):
        if len(match[0]) >= _SHORTEST and (kind := known.get(match[0])):
            yield Span(*match.span(), kind)
