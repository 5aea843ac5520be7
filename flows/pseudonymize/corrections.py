"""What reviewers have decided about a document, and what that does to the detectors' finds."""

from collections import Counter
from collections.abc import Mapping
from typing import TypedDict

from flows.pseudonymize.formats.base import Document
from flows.pseudonymize.spans import Span
from flows.pseudonymize.tokens import disjoint

MAX_COLUMNS = 200

type Spans = dict[int, list[Span]]  # by the index of the passage


class Correction(TypedDict, total=False):
    """One answer to a card. Cards that were sent by an earlier version still answer with the first two."""

    hide: list[str]  # words
    show: list[str]  # tokens
    hide_again: list[str]  # tokens
    hide_columns: list[str]  # their headers
    show_columns: list[str]


class Corrections(TypedDict, total=False):
    """All the answers so far."""

    hide: list[str]  # words
    show: list[str]  # originals
    columns: list[str]
    pictures: list[str]  # the tokens of those that are uncovered


def merged(earlier: Corrections, new: Correction, issued: Mapping[str, str]) -> Corrections:
    """The later word on a value wins. Merging the same correction twice changes nothing."""
    hide, show, again = new.get("hide", []), new.get("show", []), new.get("hide_again", [])
    phrases = [" ".join(phrase.lower().split()) for phrase in hide]
    shown = {
        value
        for value in earlier.get("show", [])
        if not any(phrase in " ".join(value.lower().split()) for phrase in phrases)
    }
    shown -= {issued.get(token) for token in again}
    columns = {*earlier.get("columns", []), *new.get("hide_columns", [])}
    pictures = {*earlier.get("pictures", []), *(token for token in show if token not in issued)}
    return {
        "hide": sorted({*earlier.get("hide", []), *hide}),
        "show": sorted(shown | {issued[token] for token in show if token in issued}),
        "columns": sorted(columns.difference(new.get("show_columns", []))),
        "pictures": sorted(pictures.difference(again)),
    }


def applied(document: Document, spans: Spans, corrections: Corrections) -> tuple[Spans, dict[str, int]]:
    """The corrected spans, and the columns that can be hidden or are, each with the number of its cells.

    A value is shown only here, after detection, so that nothing else that was found through it changes.
    """
    columns, shown = set(corrections.get("columns", [])), set(corrections.get("show", []))
    found = {(index, span.start, span.end) for index in spans for span in spans[index]}
    sizes: Counter[str] = Counter()
    readable: set[str] = set()
    more: Spans = {}
    for index, offset, (text, label) in document.table_cells():
        start, end = offset + len(text) - len(text.lstrip()), offset + len(text.rstrip())
        sizes[label] += 1
        if (index, start, end) not in found:
            readable.add(label)
            if label in columns:
                more.setdefault(index, []).append(Span(start, end, "OTHER"))
    spans = spans | {index: disjoint([*cells, *spans.get(index, ())]) for index, cells in more.items()}
    if shown:
        spans = {
            index: [span for span in own if document.passages[index].text[span.start : span.end] not in shown]
            for index, own in spans.items()
        }
    offered = [label for label, size in sizes.items() if size > 1 and label in readable]
    return spans, {label: sizes[label] for label in offered[:MAX_COLUMNS]}
