"""Tokens such as `[PESEL_1]`: handing them out, and finding them again in any text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from flows.marks import without_floods
from flows.pseudonymize.spans import Span

TOKEN = re.compile(r"\[(?P<kind>\w+)_[0-9]+\]")
MASK = "•"
HINT_LENGTH = 40


class Edit(NamedTuple):
    """Put `text` in place of the code points from `start` to `end`."""

    start: int
    end: int
    text: str


def edited(text: str, edits: Sequence[Edit]) -> str:
    """The text after edits that are in order and don't overlap."""
    pieces: list[str] = []
    position = 0
    for edit in edits:
        pieces += text[position : edit.start], edit.text
        position = edit.end
    return "".join(pieces) + text[position:]


def disjoint(spans: Iterable[Span]) -> list[Span]:
    """The spans in order, with those that overlap merged so that no part of either shows."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if merged and span.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        elif span.start < span.end:
            merged.append(span)
    return merged


def assign(
    texts: Sequence[str], spans: Mapping[int, Sequence[Span]], issued: Mapping[str, str] = frozendict()
) -> tuple[dict[int, list[Edit]], dict[str, str]]:
    """The edits that hide the spans of each text, by its index, and the mapping that undoes them.

    A token that was `issued` before a correction keeps its value, and is never given to another.
    """
    spans = {index: disjoint(spans[index]) for index in sorted(spans)}
    kinds = {kind: _token_kind(kind) for kind in {span.kind for found in spans.values() for span in found}}
    # Whatever restoring would take for a token in the text that stays is never handed out.
    spelled = _spellings({*kinds.values(), *map(kind_of, issued)})
    taken = {_token(match) for match in spelled.finditer("\0".join(_staying(texts, spans)))}
    numbers: Counter[str] = Counter()
    tokens: dict[str, str] = {}

    former = {original: token for token, original in issued.items() if token not in taken}
    taken.update(issued)

    def token_for(original: str, kind: str) -> str:
        if original in former:
            tokens[original] = former[original]
        while original not in tokens:
            numbers[kind] += 1
            if (token := f"[{kind}_{numbers[kind]}]") not in taken:
                tokens[original] = token
        return tokens[original]

    edits = {
        index: [
            Edit(start, end, token_for(texts[index][start:end], kinds[kind])) for start, end, kind in found
        ]
        for index, found in spans.items()
    }
    return edits, {token: original for original, token in tokens.items()}


def restorations(texts: Iterable[str], mapping: Mapping[str, str]) -> dict[int, list[Edit]]:
    """The edits that put the originals back into each text, by its index."""
    spelled = _spellings({kind_of(token) for token in mapping})
    edits: dict[int, list[Edit]] = {}
    for index, text in enumerate(texts):
        for match in spelled.finditer(text):
            if (token := _token(match)) in mapping:
                edits.setdefault(index, []).append(Edit(*match.span(), mapping[token]))
    return edits


def unknown(texts: Iterable[str], mapping: Mapping[str, str]) -> list[str]:
    """What is written like a token, but isn't in the mapping."""
    spelled, text = _spellings({kind_of(token) for token in mapping}), "\0".join(texts)
    found = [
        *map(_token, spelled.finditer(text)),
        *(one[0] for one in TOKEN.finditer(text) if one[0].isupper()),
    ]
    return [token for token in dict.fromkeys(found) if token not in mapping]


def values(mapping: Mapping[str, str]) -> dict[str, str]:
    """Without the entries that say how the file was spelled."""
    return {
        token: value for token, value in mapping.items() if kind_of(token) not in ("ENCODING", "SPELLING")
    }


def kind_of(token: str) -> str:
    return token[1:].rpartition("_")[0]


def hint(original: str) -> str:
    """A glimpse for a reviewer: initials, or a number's last digits. At most a third of it shows."""
    value = " ".join(original.split())[:HINT_LENGTH]
    letters = [index for index, char in enumerate(value) if char.isalnum()]
    if sum(char.isdigit() for char in value) * 2 > len(letters):
        shown = letters[-2:] if len(letters) >= 8 else []
    else:
        shown = [word.start() for word in re.finditer(r"[^\W\d_]{3,}", value)][: len(letters) // 3]
    if not shown:
        return MASK * 3
    return "".join(char if index in shown or char in " .,-@" else MASK for index, char in enumerate(value))


def _token_kind(kind: str) -> str:
    """A user's name for a kind, in a form that no file format has to escape."""
    return "_".join(re.findall(r"[A-Z0-9]+", ascii_folded(kind).upper())) or "HIDDEN"


def ascii_folded(text: str) -> str:
    """Lower case without accents, as names are spelled in links and file names."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", without_floods(text).lower().replace("ł", "l"))
    return "".join(char for char in letters if not unicodedata.combining(char))


def _staying(texts: Sequence[str], spans: Mapping[int, Sequence[Span]]) -> Iterator[str]:
    for index, text in enumerate(texts):
        position = 0
        for span in spans.get(index, ()):
            yield text[position : span.start]
            position = span.end
        yield text[position:]


def _spellings(kinds: Iterable[str]) -> re.Pattern[str]:
    """Tokens as chatbots write them: escaped for Markdown, in any case, or in capitals with no brackets."""
    kind = "|".join(re.escape(kind).replace("_", r"\\?_") for kind in sorted(kinds)) or "(?!)"
    name = rf"((?i:{kind})(?:\\?_| )[0-9]+)"
    return re.compile(
        rf"\[{name}\]|\\\[{name}\\\]|[［【]{name}[］】]|\b((?:{kind})\\?_[0-9]+)\b",
        re.ASCII,
    )


def _token(match: re.Match[str]) -> str:
    name = match[match.lastindex or 0]
    return "[" + name.upper().replace("\\", "").replace(" ", "_") + "]"
