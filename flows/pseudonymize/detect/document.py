"""Runs the detectors over one document, and settles between them."""

from collections.abc import Sequence

from flows.pseudonymize.detect.custom import Custom
from flows.pseudonymize.detect.folding import Folded
from flows.pseudonymize.detect.identifiers import find_identifiers
from flows.pseudonymize.detect.labels import header_meaning
from flows.pseudonymize.detect.numbers import NUMBER_KINDS, digits_of, find_repeats
from flows.pseudonymize.detect.overlaps import blanked, merged
from flows.pseudonymize.detect.people import People, looks_like_a_name
from flows.pseudonymize.spans import Passage, Rules, Span


class Document:
    """The detectors work on folded text. Only `_settled` and the user's rules know the original offsets."""

    def __init__(self, passages: Sequence[Passage], rules: Rules) -> None:
        self._originals = [passage.text for passage in passages]
        self._folded = [Folded(passage.text) for passage in passages]
        self._texts = [folded.text for folded in self._folded]
        self._labels = [passage.label for passage in passages]
        self._custom = Custom(rules)

    def spans(self, *, names: bool) -> list[list[Span]]:
        found = self._identifiers()
        always = [self._always(index, names) for index in range(len(found))]
        if names:
            for spans, people in zip(found, self._people(found, always), strict=True):
                spans += people
        return [self._settled(index, spans, always[index]) for index, spans in enumerate(found)]

    def _identifiers(self) -> list[list[Span]]:
        found = list(map(find_identifiers, self._texts, map(header_meaning, self._labels), strict=True))
        known = {
            digits_of(text[start:end]): kind
            for text, spans in zip(self._texts, found, strict=True)
            for start, end, kind in spans
            if kind in NUMBER_KINDS
        }
        if not known:
            return found
        return [
            merged([*spans, *find_repeats(text, known)])
            for text, spans in zip(self._texts, found, strict=True)
        ]

    def _people(self, identifiers: list[list[Span]], always: list[list[Span]]) -> list[list[Span]]:
        people = People(list(map(blanked, self._texts, identifiers, strict=True)), self._labels)
        first_mentions = people.first_mentions()
        names = {
            Folded(self._originals[index][start:end]).text
            for index, spans in enumerate(first_mentions)
            for start, end, kind in always[index]
            + self._allowed(index, self._folded[index].in_original(spans))
            if kind == "PERSON"
        }
        return people.all_mentions(first_mentions, names)

    def _always(self, index: int, names: bool) -> list[Span]:
        is_name = looks_like_a_name if names else str.istitle
        return [
            span._replace(kind="PERSON") if is_name(self._originals[index][span.start : span.end]) else span
            for span in self._custom.always(self._folded[index])
        ]

    def _allowed(self, index: int, spans: list[Span]) -> list[Span]:
        return self._custom.without_never(spans, self._originals[index], self._folded[index])

    def _settled(self, index: int, found: list[Span], always: list[Span]) -> list[Span]:
        folded = self._folded[index]
        by_patterns = self._custom.by_patterns(self._originals[index], folded)
        return merged(always + self._allowed(index, by_patterns + folded.in_original(found)))
