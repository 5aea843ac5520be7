"""Word documents."""

import re
from collections.abc import Iterator, Sequence, Set
from copy import deepcopy

from flows.pseudonymize.detect.numbers import NUMBER_KINDS
from flows.pseudonymize.formats.office import (
    AUTHOR,
    GENERATED_NAME,
    LINKS_LEFT_OUT,
    Office,
    cell_lead,
    node_text,
    paragraphs,
)
from flows.pseudonymize.formats.package import (
    Element,
    Package,
    Part,
    beside,
    local,
    remove,
    remove_all,
    tags,
    unwrap,
)
from flows.pseudonymize.formats.tables import Row, field_meaning, labelled
from flows.text import _

TEXT_KINDS = {"officeDocument", "header", "footer", "footnotes", "endnotes", "comments"}
OLD_VERSIONS = (
    "del moveFrom delText delInstrText moveFromRangeStart moveFromRangeEnd moveToRangeStart moveToRangeEnd "
    "rPrChange pPrChange sectPrChange tblPrChange tblPrExChange trPrChange tcPrChange tblGridChange "
    "numberingChange cellIns cellDel cellMerge customXmlInsRangeStart customXmlInsRangeEnd "
    "customXmlDelRangeStart customXmlDelRangeEnd conflictDel"
)
UNSEEN = (
    "docVars mailMerge rsids docId documentProtection writeProtection attachedSchema smartTagType smartTagPr "
    "customXmlPr dataBinding placeholder permStart permEnd fldData binData tblCaption tblDescription "
    "helpText statusText signatureline ink lvlPicBulletId"
)
UNSEEN_ATTRIBUTES = {
    "descr",
    "title",
    "alt",
    "tooltip",
    "gfxdata",
    "equationxml",
    "fullDate",
    "lastValue",
    "href",
}
NAMES = {
    **dict.fromkeys(["bookmarkStart", "docPr", "cNvPr", "theme", "clrScheme", "fontScheme"], "name"),
    **dict.fromkeys(["alias", "tag", "name", "aliases", "lvlText"], "val"),
    **dict.fromkeys(["pStyle", "rStyle", "tblStyle", "basedOn", "next", "link", "styleLink"], "val"),
    "style": "styleId",
    "hyperlink": "anchor docLocation",
    "shape": "id",
    "themeFamily": "name",
}
# Text that shows, although it is kept in an attribute: watermarks, and the choices of forms.
SHOWN = {"textpath": "string", "listItem": "displayText value", "listEntry": "val", "default": "val"}
STRICT_KINDS = {"BIRTHDATE", *NUMBER_KINDS}
OUTSIDE_FIELD = re.compile(
    r'\s*(?:INCLUDE|LINK|DDE|RD\b|DATABASE|ADDIN|HYPERLINK\s++(?!\\l|"?https?:))', re.I
)


class Docx(Office):
    suffix = ".docx"
    KINDS = frozenset({*TEXT_KINDS, "styles", "numbering", "settings", "fontTable", "theme"})

    def __init__(self, package: Package, clean: bool) -> None:
        self._fields: list[tuple[str, list[Element]]] = []
        super().__init__(package, clean)

    def clean(self, part: Part) -> None:
        self._accept_changes(part.root)
        remove_all(part.root, UNSEEN)
        for element in list(part.root.iter(*tags("smartTag customXml"))):
            unwrap(element)
        for element in part.root.iter(*tags("docPr cNvPr hyperlink hlinkClick date comboBox dropDownList")):
            _strip(element, UNSEEN_ATTRIBUTES)
        for element in part.root.iter("{urn:schemas-microsoft-com:vml}*"):
            _strip(element, UNSEEN_ATTRIBUTES)
        for comment in part.root.iter("{*}comment"):
            _strip(comment, {"initials", "date"})
        for element in part.root.iterfind(f".//*[@{beside(part.root, 'author')}]"):
            element.set(beside(part.root, "author"), AUTHOR)
        self.add_slugs(part.root, NAMES)
        self._fields += _field_codes(part.root)
        self.slugs.update(_arguments(code) for code, _nodes in self._fields)

    def read(self) -> None:
        for part in self.parts:
            self.slugs -= set(_built_in_styles(part.root))
            if part.kind not in TEXT_KINDS:
                continue
            found = paragraphs(part.root)
            labels = dict(_cell_labels(part.root, found))
            for paragraph, title in _control_titles(part.root):
                labels[paragraph] = title, labels.get(paragraph, ("", "\n"))[1]
            heading = ""
            for paragraph, nodes in found.items():
                self.add_runs(nodes, *labels.get(paragraph, (heading, "\n")))
                text = "".join(map(node_text, nodes)).strip()
                heading = text if _names_a_field(text) and paragraph not in labels else ""
            for element in part.root.iter(*tags(" ".join(SHOWN))):
                for name in element.attrib:
                    if local(name) in SHOWN[local(element.tag)].split() and len(element.get(name, "")) > 1:
                        self.add_attribute(element, str(name))

    def finish(self, dropped: Set[str]) -> None:
        for code, nodes in self._fields:
            if _arguments(code) in dropped or OUTSIDE_FIELD.match(code):
                self.note(LINKS_LEFT_OUT)
                for node in nodes:
                    unwrap(node)
        for part in self.parts:
            for node in list(part.root.iter("{*}t")):
                if "wordprocessingml" in node.tag and re.search("[\t\n]", node.text or ""):
                    _spell_breaks(node)

    def _accept_changes(self, root: Element) -> None:
        """Old and new letters mingle in a tracked word, where neither version could be found."""
        for mark in root.findall(".//{*}trPr/{*}del"):
            if (row := next(mark.iterancestors("{*}tr"), None)) is not None:
                remove(row)
                self._note_changes()
        for table in list(root.iter("{*}tbl")):
            if table.find(".//{*}tr") is None:
                remove(table)
        insertions = list(root.iter(*tags("ins moveTo conflictIns")))
        for insertion in insertions:
            unwrap(insertion)
        if remove_all(root, OLD_VERSIONS) or insertions:
            self._note_changes()

    def _note_changes(self) -> None:
        self.note(_("Tracked changes are accepted, so deleted text is left out."))


def _names_a_field(text: str) -> bool:
    """A line with its value on the next. Without a colon, "Customer details" is more likely a title."""
    meaning = field_meaning(text)
    return bool(meaning) and (text.endswith(":") or (meaning in STRICT_KINDS and len(text.split()) <= 3))


def _control_titles(root: Element) -> Iterator[tuple[Element, str]]:
    """The paragraphs that are one content control, whose title says what was typed into it."""
    for title in root.iterfind(".//{*}sdt/{*}sdtPr/{*}alias"):
        control = next(title.iterancestors("{*}sdt"))
        if field_meaning(words := title.get(beside(title, "val"), "")):
            around = [found for found in control.iterancestors("{*}p") if found.find("{*}r/{*}t") is None]
            for paragraph in [*control.iterfind("{*}sdtContent/{*}p"), *around[:1]]:
                yield paragraph, words


def _strip(element: Element, names: Set[str]) -> None:
    for name in list(element.attrib):
        if local(name) in names:
            del element.attrib[name]


def _built_in_styles(root: Element) -> Iterator[str]:
    for style in root.iterfind("{*}style"):
        if style.get(beside(style, "customStyle")) not in ("1", "true"):
            yield style.get(beside(style, "styleId"), "")
            yield from (name.get(beside(name, "val"), "") for name in style.iterfind("{*}name"))


def _arguments(code: str) -> str:
    """A field's code without Word's own words."""
    return re.sub(rf"^\s*[A-Z]+\b|\\\* *\w+|\\[a-z]\b|{GENERATED_NAME.pattern}", "", code).strip()


def _field_codes(root: Element) -> Iterator[tuple[str, list[Element]]]:
    """Each field's code, and the nodes to unwrap so that only its result stays."""
    for field in root.iter("{*}fldSimple"):
        yield field.get(beside(field, "instr"), ""), [field]
    unclosed: list[list[Element]] = [[]]
    closed = []
    for node in root.iter(*tags("fldChar instrText")):
        step = node.get(beside(node, "fldCharType"))
        if step == "begin":
            unclosed.append([])
        unclosed[-1].append(node)
        if step == "end" and len(unclosed) > 1:
            closed.append(unclosed.pop())
    for nodes in closed + unclosed:
        yield "".join(node.text or "" for node in nodes), nodes


def _cell_labels(
    root: Element, found: dict[Element, list[Element]]
) -> Iterator[tuple[Element, tuple[str, str]]]:
    """For each paragraph in a table, its label and what comes before it in the preview."""
    for table in root.iter("{*}tbl"):
        cells = [dict(_cells(row, found)) for row in _children(table, "tr")]
        rows: list[Row] = [
            {
                column: " ".join("".join(map(node_text, found[paragraph])) for paragraph in cell)
                for column, cell in row.items()
            }
            for row in cells
        ]
        last_columns: dict[int, int] = {}
        for row, column, label in labelled(rows):
            for index, paragraph in enumerate(cells[row][column]):
                yield paragraph, (label, " " if index else cell_lead(column, last_columns.get(row)))
            last_columns[row] = column


def _cells(row: Element, found: dict[Element, list[Element]]) -> Iterator[tuple[int, Sequence[Element]]]:
    """The cells with text, by their place in the table's grid, where a merged cell takes several."""
    widths = {
        next(span.iterancestors("{*}tc", "{*}tr")): int(width)
        for span in row.iter("{*}gridSpan", "{*}gridBefore")
        if re.fullmatch("[0-9]{1,3}", width := span.get(beside(span, "val"), ""))
    }
    column = widths.get(row, 0)
    for cell in _children(row, "tc"):
        if filled := [paragraph for paragraph in cell.iter("{*}p") if paragraph in found]:
            yield column, filled
        column += widths.get(cell) or 1


def _children(parent: Element, name: str) -> Iterator[Element]:
    """A table's rows or a row's cells, also those that a form wraps in content controls."""
    for child in parent.iterchildren("{*}" + name, "{*}sdt", "{*}sdtContent"):
        if child.tag.endswith(name):
            yield child
        else:
            yield from _children(child, name)


def _spell_breaks(node: Element) -> None:
    """A restored value may span lines, which Word wants as elements."""
    node.text, *rest = re.split("([\t\n])", node.text or "")
    for sign, text in reversed(list(zip(rest[::2], rest[1::2], strict=True))):
        following = deepcopy(node)
        following.text = text
        node.addnext(following)
        node.addnext(node.makeelement(beside(node, "tab" if sign == "\t" else "br")))
