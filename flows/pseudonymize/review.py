"""The reviewer's card, and their corrections."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from flows.kit import Card, Choice
from flows.pseudonymize.document import Result
from flows.pseudonymize.spans import Rules
from flows.pseudonymize.tokens import MASK, Edit, edited, hint, kind_of
from flows.text import Text, _, block, join, plural

# {"hide": [words], "show": [tokens]} from a reviewer, and with originals for tokens once it is stored.
type Correction = dict[str, list[str]]

TEXT_LIMIT = 1500
HINTS_SHOWN = 15
GUESSED_KINDS = ("PERSON", "ADDRESS", "OTHER")  # the others have a checksum or a strict form
UNHIDE_BUTTONS = 4
VERB = re.compile(r"(?i)\s*(?:please |proszę )?(?:hide|ukryj|(?P<show>show|un-?hide|pokaż|odkryj))\b:?")
TYPED_TOKEN = re.compile(r"\[?\b([^\W\d]\w*_[0-9]+)\b\]?")
CONJUNCTION = re.compile(r"(?:^|\s)(?:and|i|oraz)(?:\s|$)")


def fits_a_card(result: Result) -> bool:
    return len(result.text.encode("utf-16-le")) <= 2 * TEXT_LIMIT


def card(result: Result, attachments: list[dict[str, str]]) -> Card:
    counts = (
        join([f"{kind} {count}" for kind, count in result.counts.items()], ", ") if result.counts else None
    )
    tokens = [token for token in result.mapping if kind_of(token) in result.counts]
    hints = [f"{token} {hint(result.mapping[token])}" for token in tokens[:HINTS_SHOWN]]
    more = _("and {count} more", count=len(tokens) - HINTS_SHOWN) if len(tokens) > HINTS_SHOWN else None
    how = _("To hide something, reply with it.")
    if tokens:
        undo = _("To show a false find again, reply with its token, such as {token}.", token=tokens[0])
        how = join([how, undo], " ")
    text = block(result.text) if fits_a_card(result) else _("The whole text is in the file above.")
    guessed = [token for token in tokens if kind_of(token) in GUESSED_KINDS][:UNHIDE_BUTTONS]
    return {
        "title": plural("Review: {count} value hidden", "Review: {count} values hidden", len(tokens)),
        "warnings": result.notes,
        "details": join([counts, text, block("\n".join(hints)) if hints else None, more, how]),
        "attachments": attachments,
        "private": True,
        "more_choices": [
            *(_button(_("🙈 Hide {word}", word=word[:30]), {"hide": [word]}) for word in result.doubtful),
            *(_button(_("👁 Show {token}", token=token), {"show": [token]}) for token in guessed),
        ],
    }


def _button(label: Text, correction: Correction) -> Choice:
    return {"label": label, "verdict": "answered", "value": correction}


def read_correction(words: str, text: str, mapping: Mapping[str, str]) -> Correction | None:
    """A reply that quotes the text or its tokens, one to a line or comma. None for any other reply."""
    text = " ".join(text.lower().split())

    @cache
    def quoted(phrase: str) -> bool:
        phrase = " ".join(phrase.lower().split())
        # Everyone waits for this, and a pattern that starts with plain letters is searched far faster.
        whole = rf"{re.escape(phrase)}(?<![a-z0-9À-ɏ].{{{len(phrase)}}})(?![a-z0-9À-ɏ])"
        return bool(phrase and phrase in text and re.search(whole, text))

    def phrases(words: str) -> list[str]:
        """The longest quotations that the words make up."""
        words = words.strip().strip("\"'“”„")
        for phrase in (words, words.rstrip(".!").strip("\"'“”„")):
            if quoted(phrase):
                return [phrase]
        pieces = re.split("[,;]", words) if re.search("[,;]", words) else CONJUNCTION.split(words)
        return [phrase for piece in pieces for phrase in phrases(piece)] if len(pieces) > 1 else [words]

    correction: Correction = {"hide": [], "show": []}
    for line in filter(str.strip, words.splitlines()):
        verb = None if quoted(line) else VERB.match(line)
        line = line[verb.end() :] if verb else line
        show = bool(verb and verb["show"])
        for part in re.split("[,;]", line) if _tokens_and_words(line, mapping)[0] else [line]:
            tokens, pieces = _tokens_and_words(part, mapping)
            hide = [phrase for piece in pieces for phrase in phrases(piece) if phrase]
            if (hide and show) or not all(map(quoted, hide)) or (tokens and "?" in part):
                return None
            correction["hide"] += hide
            # "[PERSON_1] Lis" points at the rest of a name, and must not uncover its start.
            if not hide and (show or not verb):
                correction["show"] += tokens
    return correction if any(correction.values()) else None


def _tokens_and_words(line: str, mapping: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The line's tokens, and what lies between them besides signs, "and" or a hint copied from the card."""
    found = [match for match in TYPED_TOKEN.finditer(line) if f"[{match[1].upper()}]" in mapping]
    pieces = edited(line, [Edit(*match.span(), "\n") for match in found]).split("\n")
    return [f"[{match[1].upper()}]" for match in found], [
        piece for piece in pieces if re.search(r"\w", CONJUNCTION.sub("", piece)) and MASK not in piece
    ]


def merged(earlier: Correction, new: Correction, mapping: Mapping[str, str]) -> Correction:
    """The later word on a value wins. Merging the same correction twice changes nothing."""
    hide, show = new.get("hide", []), [mapping[token] for token in new.get("show", []) if token in mapping]

    def without(values: list[str], others: list[str]) -> set[str]:
        return {value for value in values if value.lower() not in {other.lower() for other in others}}

    return {
        "hide": sorted(without(earlier["hide"], show).union(hide)),
        "show": sorted(without(earlier["show"], hide).union(show)),
    }


def corrected(rules: Rules, correction: Correction) -> Rules:
    return replace(
        rules, always=(*rules.always, *correction["hide"]), never=(*rules.never, *correction["show"])
    )
