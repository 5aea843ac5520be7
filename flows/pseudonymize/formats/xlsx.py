"""Excel workbooks."""

import re
from collections.abc import Iterator, Sequence, Set
from functools import partial

from flows.pseudonymize.formats.base import check_size
from flows.pseudonymize.formats.cells import SPELLED_DATE, Cells, iso_date
from flows.pseudonymize.formats.office import AUTHOR, LINKS_LEFT_OUT, Office, cell_lead, paragraphs, xml_safe
from flows.pseudonymize.formats.package import Element, Package, Part, local, remove, remove_all, tags
from flows.pseudonymize.formats.tables import Row, labelled
from flows.pseudonymize.tokens import TOKEN, Edit, edited
from flows.text import _

UNSEEN = (
    "absPath revisionPtr fileSharing customWorkbookViews customSheetViews protectedRanges scenarios "
    "dataConsolidate webPublishItems webPublishObjects smartTags cellSmartTags filterColumn rPh phoneticPr "
    "strCache numCache multiLvlStrCache dlblRangeCache dlblFieldTableCache pivotSource xmlColumnPr "
    "signatureline ink"
)
UNSEEN_ATTRIBUTES = {
    "workbookPr": "codeName",
    "sheetPr": "codeName",
    "cNvPr": "descr title",
    "hlinkClick": "tooltip",
    "hyperlink": "tooltip display",
    "definedName": "comment description help statusBar customMenu",
    "table": "comment altText altTextSummary tableType connectionId",
    "tableColumn": "queryTableFieldId uniqueName",
    "shape": "alt title href {urn:schemas-microsoft-com:office:office}gfxdata",
    "c": "cm vm",
}
NAMES = {
    **dict.fromkeys(["definedName", "cellStyle", "cNvPr", "theme", "clrScheme", "themeFamily"], "name"),
    **dict.fromkeys(["tableStyle", "tableStyleInfo"], "name"),
    "table": "name displayName",
}
SHOWN = {
    "dataValidation": "promptTitle prompt errorTitle error",
    "cfRule": "text",
    "tableColumn": "totalsRowLabel",
}
FORMULAS = tags("f formula formula1 formula2 definedName calculatedColumnFormula totalsRowFormula")
MARGINS = tags("oddHeader oddFooter evenHeader evenFooter firstHeader firstFooter")
MARGIN_TEXT = re.compile(r'&(?:"[^"]*"|K[0-9A-F+-]{6}|[0-9]{1,3}|.)|(?P<text>[^&]+)')
LITERAL = re.compile(
    r""""(?P<text>(?:[^"]|"")*+)"|'(?:[^']|'')*+'|(?<![\w.$])(?P<number>[0-9]{8,}+)(?![\w.])"""
)
REFERENCE = re.compile(
    r""""(?:[^"]|"")*+"|'(?P<quoted>(?:[^']|'')*+)'|\[(?P<column>(?:'.|[^][])*+)\]|(?P<word>[\w.]++)(?P<sheet>!)?"""
)
OTHER_FILE = re.compile(r"\[[0-9]+\][^!\"]{0,40}!|\|")
ROW_NUMBER = re.compile("[0-9]{1,10}")
MAX_SHEET_NAME = 31
# Follows a formula's string that was a number. A lookup finds nothing unless it comes back as one.
WAS_A_NUMBER = "   "


class Xlsx(Office):
    suffix = ".xlsx"
    KINDS = frozenset(
        {"worksheet", "chartsheet", "sharedStrings", "styles", "theme", "comments", "vmlDrawing", "table"}
        | {"drawing", "chart"}
    )

    def __init__(self, package: Package, clean: bool) -> None:
        self._sheet_names: dict[str, str] = {}  # old: new
        self._edited_cells: dict[Element, dict[str, str]] = {}  # by sheet, old text: new
        self._formula_edits: dict[Element, list[Edit]] = {}
        super().__init__(package, clean)

    def clean(self, part: Part) -> None:
        remove_all(part.root, UNSEEN + (" extLst" if part is self.main else ""))
        for element in part.root.iter(*tags(" ".join(UNSEEN_ATTRIBUTES))):
            for name in UNSEEN_ATTRIBUTES[local(element.tag)].split():
                element.attrib.pop(name, "")
        for author in part.root.iter("{*}author"):
            author.text = AUTHOR
        if part.kind == "vmlDrawing":  # only the frames of comments; their text is in another part
            remove_all(part.root, "div textpath ListItem")
        for formula in list(part.root.iter(*FORMULAS)):
            if OTHER_FILE.search(
                LITERAL.sub(lambda match: "" if match["text"] else match[0], formula.text or "")
            ):
                _drop_formula(formula)
        for slicer in list(part.root.iter(*tags("slicer timeslicer"))):
            for anchor in list(slicer.iterancestors(*tags("twoCellAnchor oneCellAnchor absoluteAnchor"))):
                remove(anchor)
        self.add_slugs(part.root, NAMES)
        self.slugs -= {style.get("name", "") for style in part.root.iterfind(".//{*}cellStyle[@builtinId]")}
        self.slugs.update(sheet.get("name", "") for sheet in part.root.iterfind("{*}sheets/{*}sheet"))
        self.slugs.update(_quoted(entry.get("formatCode", "")) for entry in part.root.iter("{*}numFmt"))
        self.slugs.update(link.get("location", "") for link in part.root.iter("{*}hyperlink"))

    def read(self) -> None:
        roots = {part.kind: part.root for part in self.parts}
        self.cells = Cells(self.main.root, roots.get("styles"), roots.get("sharedStrings"))
        for sheet in self.main.root.iterfind("{*}sheets/{*}sheet"):
            name = sheet.get("name", "")
            self.add_text(name, partial(self._rename_sheet, name))
            identifier = next((str(value) for key, value in sheet.items() if local(key) == "id"), "")
            if part := self.main.related.pop(identifier, None):
                self._read_cells(part.root)
        for part in self.parts:
            self._read_around_cells(part)

    def _read_cells(self, sheet: Element) -> None:
        rows: list[Row] = []
        cells: list[Element] = []
        previous = characters = 0
        for row in sheet.iterfind("{*}sheetData/{*}row"):
            number = int(written) if ROW_NUMBER.fullmatch(written := row.get("r", "")) else previous + 1
            rows += [{}, {}] if number > previous + 1 else [{}]
            previous = number
            for column, cell in _columns(row):
                if (text := self.cells.text(cell)) and not text.isspace():
                    rows[-1][column] = text
                    cells.append(cell)
                # Counted as they are read, since every cell may share one long string.
                check_size(characters := characters + len(text), len(cells))
        leftmost = min((min(filled) for filled in rows if filled), default=0)
        last_columns: dict[int, int] = {}
        for cell, (index, column, label) in zip(cells, labelled(rows), strict=True):
            lead = cell_lead(column - leftmost, last_columns.get(index))
            self.add_text(rows[index][column], partial(self._edit_cell, sheet, cell), label, lead)
            last_columns[index] = column - leftmost

    def _read_around_cells(self, part: Part) -> None:
        if part.kind in ("drawing", "chart"):
            for nodes in paragraphs(part.root).values():
                self.add_runs(nodes)
            for value in part.root.iter("{*}v", "{*}name"):
                self.add_runs([value])
        for comment in part.root.iter("{*}comment"):
            self.add_runs(list(comment.iter("{*}t")))
        for element in part.root.iter(*tags(" ".join(SHOWN))):
            for name in SHOWN[local(element.tag)].split():
                self.add_attribute(element, name)
        for pattern, names in ((LITERAL, FORMULAS), (MARGIN_TEXT, MARGINS)):
            for element in part.root.iter(*names):
                for match in pattern.finditer(element.text or ""):
                    if match.lastgroup and len(match[match.lastgroup]) > 2:
                        text = match[match.lastgroup]
                        text = text.replace('""', '"') if pattern is LITERAL else text
                        self.add_text(text, partial(self._edit_literal, element, match, text))

    def _edit_cell(self, sheet: Element, cell: Element, edits: Sequence[Edit]) -> None:
        old = self.cells.text(cell)
        self.cells.edit(cell, edits, restoring=not self.cleaning)
        self._edited_cells.setdefault(sheet, {}).setdefault(old, self.cells.text(cell))
        formula = cell.find("{*}f")
        # With no cell to take it from, as in =DATE(1985,3,12), the formula itself spells the value.
        if self.cleaning and formula is not None and formula.text and not _has_references(formula.text):
            remove(formula)

    def _edit_literal(self, element: Element, match: re.Match[str], text: str, edits: Sequence[Edit]) -> None:
        new = xml_safe(edited(text, edits))
        start, end = match.span()
        if match.re is not LITERAL:
            new = new.replace("&", "&&")
        elif not self.cleaning and new.isdecimal() and match.string.startswith(WAS_A_NUMBER, end):
            end += len(WAS_A_NUMBER)
        else:
            new = '"' + new.replace('"', '""') + '"' + (WAS_A_NUMBER if match["number"] else "")
        self._formula_edits.setdefault(element, []).append(Edit(start, end, new))

    def _rename_sheet(self, name: str, edits: Sequence[Edit]) -> None:
        # Excel allows no ASCII brackets here. Restoring reads the wide ones too.
        new = TOKEN.sub(lambda token: f"［{token[0][1:-1]}］", edited(name, edits))
        self._sheet_names[name] = re.sub(r"[][\\/?*:]", " ", xml_safe(new)).strip("'")

    def finish(self, dropped: Set[str]) -> None:
        for element, edits in self._formula_edits.items():
            element.text = edited(element.text or "", edits)
        if self.cleaning:
            self._drop_spelled_dates()
        sheets = dict(self._renamed_sheets(dropped))
        columns = dict(self._renamed_columns())
        rename = partial(_renamed_reference, sheets, columns, self.stand_ins)
        for part in self.parts:
            if sheets or columns or dropped:
                for formula in part.root.iter(*FORMULAS):
                    formula.text = formula.text and REFERENCE.sub(rename, formula.text)
            for link in list(part.root.iter("{*}hyperlink")):
                if (old := link.get("location", "")) != (new := REFERENCE.sub(rename, old)):
                    link.set("location", new)
                elif old in dropped:
                    self.note(LINKS_LEFT_OUT)
                    remove(link)
            for entry in part.root.iter("{*}numFmt"):
                if _quoted(entry.get("formatCode", "")) in dropped:
                    entry.set("formatCode", "General")
            _remove_leftovers(part.root)
        if self.cleaning:
            self.cells.blank_unused_strings([part.root for part in self.parts if part.kind == "worksheet"])

    def _drop_spelled_dates(self) -> None:
        hidden = {old.partition(" ")[0] for changes in self._edited_cells.values() for old in changes}
        for formula in [formula for part in self.parts for formula in part.root.iter(*FORMULAS)]:
            if not hidden.isdisjoint(map(iso_date, SPELLED_DATE.finditer(formula.text or ""))):
                self.note(_("Formulas that spell a hidden date are left out."))
                _drop_formula(formula)

    def _renamed_sheets(self, dropped: Set[str]) -> Iterator[tuple[str, str]]:
        sheets = self.main.root.findall("{*}sheets/{*}sheet")
        taken = {sheet.get("name", "").lower() for sheet in sheets}
        for number, sheet in enumerate(sheets, start=1):
            if (old := sheet.get("name", "")) in self._sheet_names or old in dropped:
                new = self._sheet_names.get(old, "")
                while not 0 < len(new) <= MAX_SHEET_NAME or new.lower() in taken:
                    new, number = f"Sheet {number}", number + 1
                taken.add(new.lower())
                sheet.set("name", new)
                yield old.lower(), new

    def _renamed_columns(self) -> Iterator[tuple[str, str]]:
        """A table repeats its header cells, and Excel wants the two to agree."""
        for sheet in self.parts:
            changes = self._edited_cells.get(sheet.root, {})
            for table in sheet.related.values():
                for column in table.root.iter("{*}tableColumn"):
                    if (old := column.get("name", "").replace("_x000a_", "\n")) in changes:
                        column.set("name", changes[old].replace("\n", "_x000a_"))
                        yield old, changes[old]


def _columns(row: Element) -> Iterator[tuple[int, Element]]:
    column = 0
    for cell in row.iterchildren("{*}c"):
        named = 0
        for letter in cell.get("r", "").rstrip("0123456789")[:3]:
            named = named * 26 + ord(letter) - ord("A") + 1
        column = max(named, column + 1)
        yield column, cell


def _renamed_reference(
    sheets: dict[str, str], columns: dict[str, str], names: dict[str, str], match: re.Match[str]
) -> str:
    if match["quoted"] or match["sheet"]:
        old = (match["quoted"] or match["word"]).replace("''", "'").split(":")
        if (new := [sheets.get(name.lower(), name) for name in old]) != old:
            return "'" + ":".join(new).replace("'", "''") + "'" + (match["sheet"] or "")
    elif match["column"] and (column := re.sub("'(.)", r"\1", match["column"])) in columns:
        return "[" + re.sub(r"[]['#]", r"'\g<0>", columns[column]) + "]"
    return names.get(match["word"], match[0])


def _drop_formula(formula: Element) -> None:
    """A cell keeps its last value. Anything else needs some formula."""
    if (parent := formula.getparent()) is not None and local(parent.tag) == "c":
        remove(formula)
    else:
        formula.text = "#REF!"


def _remove_leftovers(sheet: Element) -> None:
    """Excel takes an empty list of links for damage, and so the copies of a formula that is gone."""
    shared = sheet.findall("{*}sheetData/{*}row/{*}c/{*}f[@si]")
    defined = {formula.get("si") for formula in shared if formula.text}
    orphans = [formula for formula in shared if formula.get("si") not in defined]
    for element in orphans + [links for links in sheet.iterfind("{*}hyperlinks") if len(links) == 0]:
        remove(element)


def _has_references(formula: str) -> bool:
    return bool(re.search(r"[A-Za-z_][\w.$]*+(?![(])", LITERAL.sub("", formula)))


def _quoted(number_format: str) -> str:
    return "".join(a or b for a, b in re.findall(r'"([^"]*)"|\\(.)', number_format))
