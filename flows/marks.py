"""Floods of combining marks, which take Unicode normalization quadratic time."""

import regex

# Longer than a transfer's title, so that nobody can put one into a statement by paying us.
# The last two characters become marks when they are normalized.
FLOOD = regex.compile(r"[\p{M}\uff9e\uff9f]{150,}")


def without_floods(text: str) -> str:
    return text if text.isascii() else FLOOD.sub("", text)
