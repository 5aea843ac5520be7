"""Runs the detectors over one document, and settles between them."""

from collections.abc import Iterator, Sequence

from flows.pseudonymize.detect.columns import completed
from flows.pseudonymize.detect.custom import Custom
from flows.pseudonymize.detect.escapes import doubtfully_unescaped
from flows.pseudonymize.detect.folding import Folded
from flows.pseudonymize.detect.identifiers import find_identifiers
from flows.pseudonymize.detect.labels import header_meaning
from flows.pseudonymize.detect.logins import Logins, find_known
from flows.pseudonymize.detect.numbers import NUMBER_KINDS, digits_of, find_repeats
from flows.pseudonymize.detect.overlaps import blanked, extended, merged
from flows.pseudonymize.detect.people import People, looks_like_a_name
from flows.pseudonymize.detect.rewriting import Rewritten
from flows.pseudonymize.detect.wrapping import unwrapped
from flows.pseudonymize.spans import Passage, Rules, Span

_FOLLOWED = ("USERNAME", "SECRET", "ID", "PLATE")


class Document:
    """The detectors work on readings: each passage folded, and its escaped or wrapped parts once more.

    Nobody can tell for sure whether a line was wrapped or whether "\\n" is an escape, so whatever is found
    in any reading is hidden. Only `_settled` and the user's rules know the original offsets.
    """

    def __init__(self, passages: Sequence[Passage], rules: Rules) -> None:
        self._originals = [passage.text for passage in passages]
        folded = list(map(Folded, self._originals))
        others = [
            (index, other)
            for index, text in enumerate(self._originals)
            for other in _others(text, folded[index])
        ]
        # The passages themselves come last, since a signature is told by being the document's last line.
        self._first = len(others)
        self._owners = [*(index for index, _ in others), *range(len(passages))]
        self._readings = [*(other for _, other in others), *folded]
        self._texts = [reading.text for reading in self._readings]
        self._labels = [passages[index].label for index in self._owners]
        self._custom = Custom(rules)

    def spans(self, *, names: bool) -> list[list[Span]]:
        found = self._identifiers()
        always = [self._always(index, names) for index in range(len(found))]
        if names:
            self._add_people(found, always)
        return self._settled(found, always)

    def _identifiers(self) -> list[list[Span]]:
        found = list(map(find_identifiers, self._texts, map(header_meaning, self._labels), strict=True))
        values = {
            text[start:end]: kind
            for text, spans in zip(self._texts, found, strict=True)
            for start, end, kind in spans
        }
        numbers = {digits_of(value): kind for value, kind in values.items() if kind in NUMBER_KINDS}
        # A short number, such as a PIN, may well be another thing elsewhere.
        codes = {value: kind for value, kind in values.items() if kind in _FOLLOWED and not value.isdigit()}
        for text, spans in zip(self._texts, found, strict=True):
            spans += find_repeats(text, numbers) if numbers else ()
            spans += find_known(text, codes) if codes else ()
        return list(map(merged, found))

    def _add_people(self, found: list[list[Span]], always: list[list[Span]]) -> None:
        # A name that a label gave away stays in sight, since it tells about the words beside it.
        texts = [
            blanked(text, (span for span in spans if span.kind != "PERSON"))
            for text, spans in zip(self._texts, found, strict=True)
        ]
        people = People(texts, self._labels)
        mentions = people.first_mentions()
        for index, spans in enumerate(found):
            mentions[index] = merged(mentions[index] + [span for span in spans if span.kind == "PERSON"])
        logins = Logins(self._names(mentions))
        for index, text in enumerate(texts):
            found[index] = merged([*found[index], *logins.find(text), *mentions[index]])
        for index, cell in completed(self._texts, self._labels, found).items():
            found[index] = merged([cell, *found[index]])
            mentions[index] = [cell] if cell.kind == "PERSON" else []
        names = self._names(mentions) | {
            Folded(self._originals[self._owners[index]][start:end]).text
            for index, spans in enumerate(always)
            for start, end, kind in spans
            if kind == "PERSON"
        }
        for spans, everywhere in zip(found, people.all_mentions(mentions, names), strict=True):
            spans += everywhere

    def _names(self, mentions: list[list[Span]]) -> set[str]:
        names = {
            text[start:end]
            for text, spans in zip(self._texts, mentions, strict=True)
            for start, end, _ in spans
        }
        return set(map(self._custom.without_never_words, names))

    def _always(self, index: int, names: bool) -> list[Span]:
        is_name = looks_like_a_name if names else str.istitle
        original = self._originals[self._owners[index]]
        return [
            span._replace(kind="PERSON") if is_name(original[span.start : span.end]) else span
            for span in self._custom.always(self._readings[index])
        ]

    def _settled(self, found: list[list[Span]], always: list[list[Span]]) -> list[list[Span]]:
        more: dict[int, list[Span]] = {}
        for index, reading in enumerate(self._readings[: self._first]):
            owner = self._owners[index]
            more.setdefault(owner, []).extend(
                self._custom.in_reading(reading) + reading.in_original(found[index])
            )
            always[self._first + owner] += always[index]
        settled = []
        for owner, original in enumerate(self._originals):
            reading = self._readings[index := self._first + owner]
            spans = self._custom.by_patterns(original, reading) + reading.in_original(found[index])
            if owner in more:
                spans = extended(spans, more[owner], original)
            settled.append(merged(always[index] + self._custom.without_never(spans, original, reading)))
        return settled


def _others(text: str, folded: Folded) -> Iterator[Rewritten]:
    """The other readings of a passage."""
    yield from unwrapped(folded)
    for paragraph in doubtfully_unescaped(text):
        yield (reading := Folded(paragraph.text, paragraph))
        yield from unwrapped(reading)
