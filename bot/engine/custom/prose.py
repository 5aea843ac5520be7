"""A model's Markdown as chat messages, in which nothing can become a link or a command.

Telegram finds links in plain text by itself, though never in code. So whatever looks like one is set as code.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from flows.text import Part, Text, block, bold, join, plain

type Style = Literal["plain", "bold", "code", "block"]
type Run = tuple[Style, str]

PAGE_LIMIT = 3800  # UTF-16 units, which leaves room for a heading
MARKS_LIMIT = 90  # Telegram drops those past 100 in a message, and would then link what they protected
DEPTH_LIMIT = 18  # the parser drops what lies deeper than 20
# A list of sources such as "[1]: https://…" would vanish as references.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("reference")
_WORD = re.compile(r"[^\s\"'“”„«»()\[\]]+")
_LINKABLE = re.compile(r"\w\.[^\W\d]{2}|\d\.\d+\.\d|:/|(?<!\w)[/#]\w|[^\W\x00-\x7f]/\w|@\w|\$[A-Z]")
_LONG_NUMBER = re.compile(r"\+?\d(?:[ -]?\d){8,}")  # a phone's or a card's
# They can hide or reorder text. The joiners that emoji and some scripts need aren't among them.
_HIDDEN = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff\ud800-\udfff]")


def pages(markdown: str) -> Iterator[Text]:
    """Each fits one message."""
    tokens = _MARKDOWN.parse(markdown)
    runs: Iterable[Run] = [("plain", markdown)]
    if all(one.level < DEPTH_LIMIT for token in tokens for one in [token, *(token.children or ())]):
        runs = _runs(SyntaxTreeNode(tokens), "plain", markdown.split("\n"), "")
    letters = [(style, letter) for style, words in runs for letter in _HIDDEN.sub("", words)]
    words, styles = "".join(letter for _style, letter in letters), [style for style, _letter in letters]
    start = 0
    while words[start:].strip():
        start = len(words) - len(words[start:].lstrip("\n"))
        end = _page_end(words, styles, start)
        shown = words[start:end].rstrip()
        marked = zip(_protected(shown, styles[start:]), shown, strict=True)
        parts = groupby(marked, lambda pair: pair[0])
        if shown:
            yield join((_part(style, "".join(letter for _style, letter in run)) for style, run in parts), "")
        start = end


def _runs(node: SyntaxTreeNode, style: Style, source: list[str], indent: str) -> Iterator[Run]:
    if node.type in ("softbreak", "hardbreak"):
        yield style, "\n" + indent
    elif node.type in ("fence", "code_block"):
        yield "block", node.content.rstrip("\n")
    elif node.type == "table" and node.map:
        yield "block", "\n".join(source[slice(*node.map)])
    elif node.type in ("text", "code_inline", "hr"):
        yield "code" if node.type == "code_inline" else style, node.content or "———" * (node.type == "hr")
    if node.type == "table":
        return
    if node.type == "list_item":
        yield style, f"{node.info}. " if node.info else "• "
        indent += "   "
    if node.type == "em":  # left as typed, since 2*3*4 is no emphasis
        yield style, node.markup
    for index, child in enumerate(node.children):
        if index and child.block:
            yield "plain", "\n" + indent if indent or child.type == "list_item" else "\n\n"
        yield from _runs(child, "bold" if node.type in ("strong", "heading") else style, source, indent)
    if node.type == "em":
        yield style, node.markup
    if node.type in ("link", "image") and node.markup != "autolink":
        yield from [
            (style, " ("),
            ("code", str(node.attrs.get("href") or node.attrs.get("src", ""))),
            (style, ")"),
        ]


def _protected(words: str, styles: list[Style]) -> list[Style]:
    """Judged on the text as shown, since `**evil**.com` is a link too."""
    styles = styles[: len(words)]
    risky = [word for word in _WORD.finditer(words) if _LINKABLE.search(word[0])]
    for match in [*risky, *_LONG_NUMBER.finditer(words)]:
        for index in range(match.start(), match.start() + len(match[0].rstrip(".,;:!?"))):
            styles[index] = "block" if styles[index] == "block" else "code"
    return styles


def _page_end(words: str, styles: list[Style], start: int) -> int:
    """At a paragraph's end if one is near, or else a line's or a word's."""
    window = words[start : start + PAGE_LIMIT]
    units = marks = size = 0
    before = "plain"
    for letter, style in zip(window, _protected(window, styles[start:]), strict=True):
        units += 1 + (ord(letter) > 0xFFFF)
        marks += style not in (before, "plain")
        if units > PAGE_LIMIT or marks > MARKS_LIMIT:
            break
        size, before = size + 1, style
    if start + size == len(words):
        return len(words)
    cuts = (window.rfind(gap, size // 2, size) for gap in ("\n\n", "\n", " "))
    return start + next((cut + 1 for cut in cuts if cut > 0), size)


def _part(style: Style, words: str) -> Part:
    return {"plain": plain(words), "bold": bold(plain(words)), "block": block(words)}.get(style, words)
