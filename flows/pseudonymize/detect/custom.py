"""A user's own rules: patterns, and words always or never to hide."""

import re
import time
from collections.abc import Iterator

import regex

from flows.bounds import OverLimit
from flows.pseudonymize.detect.folding import LETTER, Folded
from flows.pseudonymize.detect.overlaps import blanked, merged, outside
from flows.pseudonymize.detect.rewriting import Rewritten
from flows.pseudonymize.spans import Rules, Span
from flows.text import _

_ALNUM = re.compile(rf"[{LETTER}\d]")
_MADE_OF_WORDS = ("PERSON", "ADDRESS")
# The processor time that a pattern may take over one document: many times what a sound one needs.
_PATTERN_S = 2
_PATTERN_S_PER_PASSAGE = 100e-6
_PATTERN_S_PER_CHARACTER = 2e-6


class _Pattern:
    def __init__(self, kind: str, pattern: str) -> None:
        self._kind, self._pattern = kind, regex.compile(pattern)
        self._left_s: float = _PATTERN_S

    def spans(self, text: str) -> list[Span]:
        self._left_s += _PATTERN_S_PER_PASSAGE + _PATTERN_S_PER_CHARACTER * len(text)
        started = time.thread_time()
        try:
            matches = self._pattern.finditer(text, timeout=max(self._left_s, 0))
            return [Span(*match.span(), self._kind) for match in matches if match[0]]
        except TimeoutError:
            raise OverLimit(
                _(
                    "The pattern {kind} in signoff.toml is too slow on this text. An admin must simplify it: "
                    "the usual cause is a repeat inside a repeat, such as {example}.",
                    kind=self._kind,
                    example=r"(\w+\s?)+",
                )
            ) from None
        finally:
            self._left_s -= time.thread_time() - started


class Custom:
    """Takes and gives offsets in the original text."""

    def __init__(self, rules: Rules) -> None:
        self._patterns = [_Pattern(kind, pattern) for kind, pattern in rules.patterns.items()]
        self._always = _phrases(rules.always)
        self._never = _phrases(rules.never)
        self._never_values = {_signs(Folded(value).text) for value in rules.never}

    def by_patterns(self, original: str, folded: Rewritten) -> list[Span]:
        # A pattern may be written for the text as it is, or may not expect a non-breaking space.
        found = list(self._matches(original))
        return found if folded.text == original else found + folded.in_original(self._matches(folded.text))

    def in_reading(self, folded: Rewritten) -> list[Span]:
        return folded.in_original(self._matches(folded.text))

    def _matches(self, text: str) -> Iterator[Span]:
        for pattern in self._patterns:
            yield from pattern.spans(text)

    def always(self, folded: Rewritten) -> list[Span]:
        return _occurrences(self._always, folded)

    def without_never_words(self, name: str) -> str:
        """What is left of a name to be hidden elsewhere in the document."""
        if not self._never:
            return name
        return (
            ""
            if _signs(name) in self._never_values
            else blanked(name, _occurrences(self._never, Folded(name)))
        )

    def without_never(self, spans: list[Span], original: str, folded: Rewritten) -> list[Span]:
        """A word is cut out of a name or an address. It doesn't open up an e-mail address that holds it."""
        if not spans or not self._never:
            return spans
        holes = _occurrences(self._never, folded)
        kept = []
        for span in spans:
            pieces = list(outside(span, holes))
            if not pieces or _signs(Folded(original[span.start : span.end]).text) in self._never_values:
                continue
            if span.kind in _MADE_OF_WORDS and pieces != [span]:
                kept += [trimmed for piece in pieces if (trimmed := _trimmed(piece, original))]
            else:
                kept.append(span)
        return kept


def _phrases(phrases: tuple[str, ...]) -> re.Pattern[str] | None:
    """Finds them as whole words, in any case and spacing. The match is group 1, so they may overlap."""
    patterns = []
    for phrase in sorted({Folded(phrase).text.strip() for phrase in phrases} - {""}, key=len, reverse=True):
        # Chinese has no word boundaries, so only an edge that is a Latin letter or a digit needs one.
        before = f"(?<!{_ALNUM.pattern})" if _ALNUM.match(phrase[0]) else ""
        after = f"(?!{_ALNUM.pattern})" if _ALNUM.match(phrase[-1]) else ""
        patterns.append(before + r"\s+".join(map(re.escape, phrase.split())) + after)
    return re.compile(f"(?=({'|'.join(patterns)}))", re.IGNORECASE) if patterns else None


def _occurrences(phrases: re.Pattern[str] | None, folded: Rewritten) -> list[Span]:
    if phrases is None:
        return []
    return merged(
        folded.in_original(Span(*match.span(1), "OTHER") for match in phrases.finditer(folded.text))
    )


def _signs(value: str) -> str:
    """What is left of a value however it is spaced."""
    return re.sub(r"[\s()-]+", "", value).casefold()


def _trimmed(span: Span, text: str) -> Span | None:
    core = re.search(r"\w(?:.*\w)?", text[span.start : span.end], re.DOTALL)
    return core and Span(span.start + core.start(), span.start + core.end(), span.kind)
