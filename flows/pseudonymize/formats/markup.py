"""XML and HTML. Tags and attributes are labels, and only the text that is hidden changes in the source."""

import html
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from html.parser import HTMLParser
from itertools import accumulate
from typing import NamedTuple

from flows.pseudonymize.detect.labels import header_meaning
from flows.pseudonymize.detect.rewriting import Rewritten
from flows.pseudonymize.formats.base import check_size
from flows.pseudonymize.formats.tables import NAMING_KEYS, Row, labelled, telling_key
from flows.pseudonymize.formats.texts import TextFile
from flows.pseudonymize.tokens import Edit

_ENTITY = r"&#?\w{1,31};"
_SPELLED = re.compile(_ENTITY)
_SPELLED_OR_SPACED = re.compile(rf"{_ENTITY}|[ \t\r\n]{{2,}}|[\t\r\n]")
_BARE_SIGN = re.compile(r"&(?!#?\w{1,31};)|[<>]")
_TAG_NAME = re.compile(r"<(?:[^\s/>:]*+:)?([^\s/>]*)")
_ATTRIBUTE = re.compile(r"""(?<![^\s"'])([^\s"'=<>/]++)\s*+=\s*+(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
_INLINE = re.compile(
    "a|abbr|b|bdi|big|cite|code|em|font|i|ins|mark|o:p|s|small|span|strong|su[bp]|time|u|wbr"
)
_LINE_BREAK = Rewritten("\n")  # stands for a <br>, which stays
# What HTML says with these is never about a person, and a font called Georgia must stay.
_OF_THE_PAGE = re.compile(
    r"class|style|face|type|rel|lang|name|for|charset|http-equiv|v?align|d|points|viewbox"
)


class _Event(NamedTuple):
    kind: str  # "open", "close", "text", or "other" for a comment, a declaration or CDATA
    tag: str
    start: int


class _Events(HTMLParser):
    """It forgives bad nesting, and never expands an entity that the file defines or fetches one."""

    def __init__(self, source: str, is_html: bool) -> None:
        super().__init__()
        if not is_html:  # in which <title> and <script> are tags like any other
            vars(self).update(CDATA_CONTENT_ELEMENTS=(), RCDATA_CONTENT_ELEMENTS=())
        self._line_starts = [0, *(line.end() for line in re.finditer("\n", source))]
        self.events: list[_Event] = []
        self.feed(source)
        if self.rawdata:  # the last words, or a tag that the file's end cuts off, which `close` would skip
            self._note("text")

    def _note(self, kind: str, tag: str = "") -> None:
        line, column = self.getpos()
        self.events.append(_Event(kind, tag, self._line_starts[line - 1] + column))
        check_size(0, len(self.events) // 4)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._note("open", tag)

    def handle_endtag(self, tag: str) -> None:
        self._note("close", tag)

    def handle_data(self, data: str) -> None:
        self._note("text")

    def handle_comment(self, data: str) -> None:
        self._note("other")

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]


@dataclass(slots=True)
class _Text:
    """One passage. In HTML it may run over several tags, as in `<b>Anna</b> Nowak`."""

    pieces: list[Rewritten]
    label: str = ""
    place: str = "text"  # or "raw", "unquoted" or an attribute's quote: it decides how new text is escaped


class Markup(TextFile):
    respells = True
    is_html = False

    def read(self) -> None:
        self._texts: list[_Text] = []
        events = _Events(self.source, self.is_html).events
        self.walk(self._with_ends(events))
        self._texts = [text for text in self._texts if any(piece.text.strip() for piece in text.pieces)]
        for text in self._texts:
            self.add("".join(piece.text for piece in text.pieces), text.label)

    def _with_ends(self, events: list[_Event]) -> Iterator[tuple[_Event, int]]:
        """An empty tag is opened and closed at one place."""
        starts = sorted({event.start for event in events})
        ends = dict(zip(starts, [*starts[1:], len(self.source)], strict=False))
        yield from ((event, ends[event.start]) for event in events)

    def walk(self, events: Iterator[tuple[_Event, int]]) -> None:
        labels: list[tuple[str, str]] = [("", "")]  # of the open tags
        for (kind, tag, start), end in events:
            if kind == "open":
                name = _TAG_NAME.findall(self.source, start, end)[0]
                label = self._attributes(start, end, name)
                labels.append((tag, label or telling_key(labels[-1][1], name)))
            elif kind == "close":
                if labels[-1][0] == tag and len(labels) > 1:
                    labels.pop()
            elif kind == "text":
                self._texts.append(_Text([self._piece(start, end, _SPELLED)], labels[-1][1]))
            else:
                self._other(start, end, labels[-1][1])

    def _piece(self, start: int, end: int, spelled: re.Pattern[str] | None) -> Rewritten:
        piece = Rewritten(self.source[start:end], start)
        if spelled:
            piece.rewrite(spelled, lambda match: html.unescape(match[0]) if match[0][0] == "&" else " ")
        return piece

    def _other(self, start: int, end: int, label: str) -> None:
        if self.source.startswith("<![CDATA[", start):
            start, end = start + len("<![CDATA["), end - 3 * self.source.endswith("]]>", start, end)
            self._texts.append(_Text([self._piece(start, end, None)], label, "raw"))
        elif not re.match(r"<\?xml\s|<!doctype html", self.source[start : start + 14], re.IGNORECASE):
            self._texts.append(_Text([self._piece(start + 2, end, None)], "", "raw"))

    def _attributes(self, start: int, end: int, tag: str) -> str:
        """Adds their values. Gives what they call the content, as in `<field name="surname">`."""
        found = {match: match[match.lastindex or 0] for match in _ATTRIBUTE.finditer(self.source, start, end)}
        naming = (value for match, value in found.items() if match[1].lower() in NAMING_KEYS)
        label = "" if header_meaning(tag) and not self.is_html else next(filter(header_meaning, naming), "")
        for match, value in found.items():
            name, group = match[1], match.lastindex or 0
            if name.startswith(("xmlns", "xsi:")) or value == label:
                continue
            if not self.is_html or not _OF_THE_PAGE.fullmatch(name.lower()) or "url(" in value:
                own = (
                    label
                    if label and name in ("value", "content")
                    else telling_key(tag, name.rpartition(":")[2])
                )
                place = "unquoted" if match[4] else match[0][-1]
                self._texts.append(_Text([self._piece(*match.span(group), _SPELLED)], own, place))
        return label

    def splices(self, index: int, edits: Sequence[Edit]) -> Sequence[Edit]:
        """The new text goes where the old began. The tags that lay within the old stay."""
        text, splices = self._texts[index], []
        starts = [0, *accumulate(len(piece.text) for piece in text.pieces)]
        for start, end, new in edits:
            new = _escaped(new, text.place)
            at = bisect_right(starts, start) - 1
            while starts[at] < end:
                piece = text.pieces[at]
                if piece is not _LINE_BREAK:
                    inner = max(start - starts[at], 0), min(end - starts[at], len(piece.text))
                    splices.append(Edit(piece.offset(inner[0]), piece.offset(inner[1]), new))
                    new = ""
                at += 1
        return splices


def _escaped(text: str, place: str) -> str:
    if place == "raw":
        return text
    text = _BARE_SIGN.sub(lambda sign: html.escape(sign[0]), text)
    ending = {"text": "", "unquoted": " \"'"}.get(place, place)  # what would end the value
    return "".join(f"&#{ord(char)};" if char in ending else char for char in text)


@dataclass(slots=True)
class _Table:
    rows: list[dict[int, list[_Text]]] = field(default_factory=lambda: [{}])
    cell: list[_Text] = field(default_factory=list)
    column: int = 0

    def open_cell(self, width: int) -> None:
        self.cell = self.rows[-1][self.column] = []
        self.column += width

    def label_cells(self) -> None:
        rows: list[Row] = [
            {column: words for column, cell in row.items() if (words := _words(cell))} for row in self.rows
        ]
        for row, column, label in labelled(rows):
            for text in self.rows[row][column]:
                text.label = text.label or label


def _words(texts: list[_Text]) -> str:
    return " ".join("".join(piece.text for piece in text.pieces) for text in texts).strip()


class Html(Markup):
    """A table's headers, a `<dt>` and a form field's name are labels."""

    is_html = True

    def walk(self, events: Iterator[tuple[_Event, int]]) -> None:
        tables, block, term, within = [_Table()], _Text([]), "", ""
        for (kind, tag, start), end in events:
            if kind == "other":
                self._other(start, end, "")
            elif kind == "text" and within in ("script", "style"):
                if within == "script" or "url(" in self.source[start:end]:
                    self._texts.append(_Text([self._piece(start, end, None)], "", "raw"))
            elif kind == "text":
                if not block.pieces:
                    self._texts.append(block)
                    tables[-1].cell.append(block)
                block.pieces.append(
                    self._piece(start, end, _SPELLED if within == "pre" else _SPELLED_OR_SPACED)
                )
            else:
                label = self._attributes(start, end, "") if kind == "open" else ""
                if tag == "br" and kind == "open" and block.pieces:
                    block.pieces.append(_LINE_BREAK)
                elif not _INLINE.fullmatch(tag) and tag != "br":
                    term = _words([block]) if within == "dt" else term
                    within = tag if kind == "open" else ""
                    block = _Text(
                        [], term if within == "dd" else label or ("address" if within == "address" else "")
                    )
                    _follow(tables, kind, tag, self.source[start:end])
        for table in tables[1:]:
            table.label_cells()


def _follow(tables: list[_Table], kind: str, tag: str, source: str) -> None:
    """Keeps track of the cell that the text is in. The first table stands for the page around them."""
    if tag == "table" and kind == "open":
        tables.append(_Table())
    elif tag == "table" and len(tables) > 1:
        tables.pop().label_cells()
    elif tag == "tr" and kind == "open":
        tables[-1].rows.append({})
        tables[-1].column = 0
    elif tag in ("td", "th") and kind == "open":
        width = re.search(r"""colspan=["']?([1-9]\d?)""", source, re.IGNORECASE)
        tables[-1].open_cell(int(width[1]) if width else 1)
