"""The names in a whole document: from headers, rules and models, and then wherever they come again."""

import re
from collections.abc import Iterator
from itertools import islice

from flows.pseudonymize.detect.labels import header_meaning
from flows.pseudonymize.detect.names import find_names, is_closing
from flows.pseudonymize.detect.opinions import Reading, correct
from flows.pseudonymize.detect.overlaps import merged
from flows.pseudonymize.detect.spreading import KnownNames
from flows.pseudonymize.detect.stretches import Stretch, is_mostly_polish, stretches
from flows.pseudonymize.detect.words import WORD, look_up
from flows.pseudonymize.spans import Span

_NAME_CELL = re.compile(
    r"\s*(?!(?:n/?a|none|null|brak|unknown)\s*$)([^\W\d](?:[^\W\d]|[ ,.'-]){0,80})\s*", re.I
)

_BATCH = 1000  # stretches that the models get at once
_WITHIN_A_NAME = re.compile(r"""[ -]| ["“„]\w{1,20}["”] """)  # or a nickname


class People:
    """Works on a document's texts, in which the identifiers are already blanked."""

    def __init__(self, texts: list[str], labels: list[str]) -> None:
        self._texts, self._labels = texts, labels
        polish = is_mostly_polish(texts)
        # Only the bounds are kept, since a second copy of a large text would be dear.
        self._cuts = [
            [(part.start, len(part.text), part.polish) for part in stretches(text, polish)] for text in texts
        ]

    def _stretches(self, index: int) -> Iterator[Stretch]:
        text = self._texts[index]
        return (Stretch(at, text[at : at + length], polish) for at, length, polish in self._cuts[index])

    def first_mentions(self) -> list[list[Span]]:
        """For each text, the names that can be told from where they stand."""
        found: list[list[Span]] = [[] for _ in self._texts]
        prose = []
        for index, (text, label) in enumerate(zip(self._texts, self._labels, strict=True)):
            if header_meaning(label) == "PERSON" and (cell := _NAME_CELL.fullmatch(text)):
                found[index].append(Span(cell.start(1), cell.start(1) + len(cell[1].rstrip()), "PERSON"))
            else:
                prose.append(index)
        by_rules = self._by_rules(prose)
        while batch := list(islice(by_rules, _BATCH)):
            correct([reading for _, reading in batch])
            for index, (stretch, spans) in batch:
                found[index] += (Span(stretch.start + s.start, stretch.start + s.end, s.kind) for s in spans)
        return found

    def _by_rules(self, indexes: list[int]) -> Iterator[tuple[int, Reading]]:
        last = max(((index, cuts[-1][0]) for index, cuts in enumerate(self._cuts) if cuts), default=None)
        after_closing = False
        for index in indexes:
            label = self._labels[index]
            for stretch in self._stretches(index):
                is_last = (index, stretch.start) == last
                yield index, (stretch, find_names(stretch, label, after_closing, is_last))
                after_closing = not label and is_closing(stretch.text)

    def all_mentions(self, first_mentions: list[list[Span]], names: set[str]) -> list[list[Span]]:
        """Adds every other appearance of a part of these names."""
        known = KnownNames(names, any(polish for cuts in self._cuts for _, _, polish in cuts))
        mentions = []
        for index, (text, spans) in enumerate(zip(self._texts, first_mentions, strict=True)):
            repeats = (span for stretch in self._stretches(index) for span in known.find(stretch))
            mentions.append(_joined(text, merged([*spans, *repeats])))
        return mentions


def looks_like_a_name(phrase: str) -> bool:
    words = WORD.findall(phrase.lower())
    if not words or re.search(r"[\d@_/]", phrase):
        return False
    readings = [(look_up(word, False), look_up(word, True)) for word in words if len(word) > 1]
    return all(
        english.personal or polish.personal or (polish.unknown and phrase[0].isupper())
        for english, polish in readings
    )


def _joined(text: str, spans: list[Span]) -> list[Span]:
    """Makes one name of parts that stand side by side."""
    result: list[Span] = []
    for span in spans:
        if (
            result
            and result[-1].kind == span.kind
            and _WITHIN_A_NAME.fullmatch(text, result[-1].end, span.start)
        ):
            result[-1] = result[-1]._replace(end=span.end)
        else:
            result.append(span)
    return result
