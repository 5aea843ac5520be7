"""Joins, blanks and cuts spans."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator

from flows.pseudonymize.spans import Span

BLANK = "\0"


def merged(spans: list[Span]) -> list[Span]:
    """In order, with overlapping spans joined. The longest gives the kind, and on a tie the first given."""
    if len(spans) < 2:
        return spans
    result: list[Span] = []
    longest = 0
    for span in sorted(spans, key=lambda span: span.start):
        length = span.end - span.start
        if result and span.start < (last := result[-1]).end:
            result[-1] = Span(
                last.start, max(last.end, span.end), span.kind if length > longest else last.kind
            )
            longest = max(longest, length)
        else:
            result.append(span)
            longest = length
    return result


def blanked(text: str, spans: Iterable[Span]) -> str:
    """The text, just as long, with nothing left to find in these ordered spans."""
    pieces, position = [], 0
    for start, end, _ in spans:
        pieces += [text[position:start], BLANK * (end - start)]
        position = end
    return "".join(pieces) + text[position:]


def outside(span: Span, holes: list[Span]) -> Iterator[Span]:
    """The pieces of a span that none of the ordered holes covers."""
    start = span.start
    index = bisect_right(holes, start, key=lambda hole: hole.end)
    while index < len(holes) and holes[index].start < span.end:
        if start < holes[index].start:
            yield Span(start, holes[index].start, span.kind)
        start = holes[index].end
        index += 1
    if start < span.end:
        yield Span(start, span.end, span.kind)


def extended(spans: list[Span], others: list[Span], text: str) -> list[Span]:
    """The spans in order, joined by those of the others that hide a letter or a digit more."""
    spans = merged(spans)
    more = [
        other
        for other in merged(others)
        if any(char.isalnum() for start, end, _ in outside(other, spans) for char in text[start:end])
    ]
    return merged([*spans, *more])
