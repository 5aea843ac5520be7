"""What DOCX and XLSX share: text cut into runs, links, and parts that are left out."""

import re
from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from functools import partial
from itertools import accumulate
from typing import ClassVar
from urllib.parse import unquote

from flows.pseudonymize.formats.base import Document, Edits
from flows.pseudonymize.formats.package import Element, Package, Part, beside, local, remove, tags, unwrap
from flows.pseudonymize.tokens import Edit, edited
from flows.text import Text, _

XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Empty elements that stand for a character.
SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
SAFE_LINK = re.compile(r"https?://[^/@]*(?:/.*)?|#.*", re.IGNORECASE)
# Goes as a whole when something in it refers to a part that is left out.
CARRIERS = tags(
    "drawing pict object background numPicBullet twoCellAnchor oneCellAnchor absoluteAnchor shape ext "
    "oleObjects controls pivotCaches externalReferences customProperties blipFill"
)
LEFT_OUT: dict[str, Text] = {
    "image": _("Images are left out, since I can't check them."),
    **dict.fromkeys(
        ["oleObject", "package", "control", "ctrlProp", "aFChunk", "subDocument", "customXmlInk"],
        _("Embedded files and objects are left out, since I can't check them."),
    ),
    **dict.fromkeys(
        ["chart", "chartEx", "diagramData"],
        _("Some charts or diagrams are left out, since I can't check them."),
    ),
    "pivotTable": _("Pivot tables are now plain cells."),
    **dict.fromkeys(
        ["externalLink", "connections"], _("Links to other files and data sources are left out.")
    ),
}
LEFT_OUT["rdRichValue"] = LEFT_OUT["cellImage"] = LEFT_OUT["image"]
LINKS_LEFT_OUT = _("Links that may hold personal data are left out. Their text stays.")
AUTHOR = "Author"
MAX_EMPTY_CELLS = 50
GENERATED_NAME = re.compile(r"_(?:Toc|Ref|Hlk)\d+|_GoBack|_x0000_\w+|_xlnm\.\w+|TableStyle[A-Za-z]+\d+")


def cell_lead(column: int, previous: int | None) -> str:
    """What comes before a cell in a table's text, so that empty cells keep their places."""
    tabs = "\t" * min(column - (previous or 0), MAX_EMPTY_CELLS)
    return "\n" + tabs if previous is None else tabs


class Office(Document):
    KINDS: ClassVar[Set[str]]  # the parts that we know how to clean

    def __init__(self, package: Package, clean: bool) -> None:
        super().__init__()
        self.package = package
        self.cleaning = clean
        self.stand_ins: dict[str, str] = {}  # for the slugs that are dropped
        self.main = package.load(self.KINDS, clean)
        self.parts = list(package.parts.values())
        self._writers: list[Callable[[Sequence[Edit]], None]] = []
        self._leads: list[str] = []  # what stands before each passage in the preview
        self._labels: list[tuple[Element, str]] = []
        if clean:
            self.note(_("File properties and authors' names are left out."))
            for part in self.parts:
                self._leave_out(part, part.left_out)
                self.slugs.update(link.get("Target", "") for link in part.links)
                self.clean(part)
        self.read()

    @abstractmethod
    def clean(self, part: Part) -> None:
        """Takes out of a part whatever isn't read as a passage and may be personal."""

    @abstractmethod
    def read(self) -> None:
        """Adds the passages."""

    @abstractmethod
    def finish(self, dropped: Set[str]) -> None:
        """The format's own last changes, once the passages are written."""

    def add_text(
        self, text: str, write: Callable[[Sequence[Edit]], None], label: str = "", lead: str = "\n"
    ) -> None:
        self._leads.append(lead)
        self._writers.append(write)
        self.add(text, label)

    def add_runs(self, nodes: Sequence[Element], label: str = "", lead: str = "\n") -> None:
        if (text := "".join(map(node_text, nodes))).strip():
            self.add_text(text, partial(edit_runs, nodes), label, lead)

    def add_attribute(self, element: Element, name: str) -> None:
        if (text := element.get(name, "")).strip():
            self.add_text(text, lambda edits: element.set(name, xml_safe(edited(text, edits))))

    def add_slugs(self, root: Element, attributes: Mapping[str, str]) -> None:
        """Names of things, as element: attributes. Equal names get one stand-in, so references hold."""
        for element in root.iter(*tags(" ".join(attributes))):
            wanted = attributes[local(element.tag)].split()
            for name, value in element.items():
                if local(name) in wanted and not GENERATED_NAME.fullmatch(str(value)):
                    self.slugs.add(str(value))
                    self._labels.append((element, str(name)))

    def preview(self, edits: Edits, dropped: Set[str]) -> str:
        pieces = [lead + self.new_text(index, edits) for index, lead in enumerate(self._leads)]
        targets = (link.get("Target", "") for part in self.parts for link in part.links)
        pieces += ["\n" + unquote(url) for url in dict.fromkeys(targets) if self.keeps_link(url, dropped)]
        return "".join(pieces)[1:] + "\n"

    def write(self, edits: Edits, dropped: Set[str]) -> bytes:
        for index in sorted(edits):
            self._writers[index](edits[index])
        self.stand_ins = {slug: f"hidden_{number}" for number, slug in enumerate(sorted(dropped), start=1)}
        for element, name in self._labels:
            if (value := element.get(name, "")) in self.stand_ins:
                element.set(name, self.stand_ins[value])
        for part in self.parts:
            links = [link for link in part.links if not self.keeps_link(link.get("Target", ""), dropped)]
            self._leave_out(part, {link.get("Id", ""): "hyperlink" for link in links})
            for link in links:
                self.note(LINKS_LEFT_OUT)
                remove(link)
        self.finish(dropped)
        return self.package.write()

    def keeps_link(self, target: str, dropped: Set[str]) -> bool:
        """Links to mailboxes, phones and local files are personal more often than not."""
        return not self.cleaning or (target not in dropped and bool(SAFE_LINK.fullmatch(target)))

    def _leave_out(self, part: Part, kinds: Mapping[str, str]) -> None:
        """Removes whatever uses these relationships."""
        for kind in kinds.values():
            if kind in LEFT_OUT:
                self.note(LEFT_OUT[kind])
        for element, name in list(_references(part.root)) if kinds else ():
            if not (kind := kinds.get(element.get(name, ""), "")):
                continue
            if kind == "printerSettings" or (kind == "hyperlink" and local(name) == "href"):
                del element.attrib[name]
            elif kind == "hyperlink":
                unwrap(element) if local(element.tag) == "hyperlink" else remove(element)
            elif local((carrier := _carrier(element)).tag) == "blipFill":  # a theme counts its fills
                carrier.clear()
                carrier.tag = beside(carrier, "noFill")
            else:
                remove(carrier)


def _references(root: Element) -> Iterator[tuple[Element, str]]:
    found = root.xpath("//@*[contains(namespace-uri(), '/relationships') or local-name() = 'relid']")
    return ((attribute.getparent(), attribute.attrname) for attribute in found)  # type: ignore[union-attr,misc]


def _carrier(element: Element) -> Element:
    carriers = list(element.iterancestors(*CARRIERS))
    frames = [found for found in carriers if local(found.tag) not in ("blipFill", "shape", "ext")]
    return (frames or carriers or [element])[0]


def xml_safe(text: str) -> str:
    return NOT_XML.sub(" ", text)


def node_text(node: Element) -> str:
    return node.text or SIGNS.get(local(node.tag), "")


def paragraphs(root: Element) -> dict[Element, list[Element]]:
    """The nodes that spell each paragraph. A text box's paragraphs are apart from the one it sits in."""
    found: dict[Element, list[Element]] = {}
    for node in root.iter(*tags("t " + " ".join(SIGNS))):
        if next(node.iterancestors("{*}tabs", "{*}tabLst"), None) is None:  # those are tab stops
            found.setdefault(next(node.iterancestors("{*}p"), node), []).append(node)
    return found


def edit_runs(nodes: Sequence[Element], edits: Sequence[Edit]) -> None:
    """New text takes the formatting of the first character that it replaces."""
    texts = [node_text(node) for node in nodes]
    starts = [0, *accumulate(map(len, texts))]
    by_node: dict[int, list[Edit]] = {}
    for start, end, text in edits:
        index = bisect_right(starts, start) - 1
        while starts[index] < end:
            cut = max(start - starts[index], 0), min(end, starts[index + 1]) - starts[index]
            by_node.setdefault(index, []).append(Edit(*cut, text))
            index, text = index + 1, ""
    for index, own in by_node.items():
        _set_text(nodes[index], edited(texts[index], own))


def _set_text(node: Element, text: str) -> None:
    if local(node.tag) in SIGNS:
        if not text:
            remove(node)
            return
        node.tag = beside(node, "t")
        node.attrib.clear()
    node.text = xml_safe(text)
    if local(node.tag) == "t" and "drawingml" not in node.tag:
        node.set(XML_SPACE, "preserve")
