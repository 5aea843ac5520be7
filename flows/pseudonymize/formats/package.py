"""The archive of a DOCX or XLSX file: its parts, and the relationships that lead to them."""

import posixpath
import zipfile
from collections.abc import Set
from dataclasses import dataclass, field
from io import BytesIO
from urllib.parse import unquote

from lxml import etree

from flows.files import damaged, open_archive

type Element = etree._Element
CONTENT_TYPES = "[Content_Types].xml"
LIBXML_NO_MEMORY = 2


@dataclass
class Part:
    kind: str  # the last word of the relationship's type, such as "header" or "worksheet"
    root: Element
    related: dict[str, Part] = field(default_factory=dict)  # by relationship id
    links: list[Element] = field(default_factory=list)  # relationships to web and mail addresses
    left_out: dict[str, str] = field(default_factory=dict)  # relationship id: kind


class Package:
    def __init__(self, data: bytes) -> None:
        self._archive = open_archive(data)
        self._names = {name.lower(): name for name in self._archive.namelist()}
        self._trees: dict[str, Element] = {}
        self.parts: dict[str, Part] = {}
        self._clean = False
        self.content_type = self._main_content_type()

    def load(self, kinds: Set[str], clean: bool) -> Part:
        """Reads the parts of these kinds and returns the main one. With `clean`, all others are left out."""
        self._clean = clean
        top = Part("", etree.Element("package"))
        waiting = [("", top)]
        for name, part in waiting:
            folder, file = posixpath.split(name)
            if (listing := self._names.get(posixpath.join(folder, "_rels", file + ".rels").lower())) is None:
                continue
            for relationship in list(self._tree(listing)):
                kind, identifier = _kind(relationship), relationship.get("Id", "")
                target = self._target(folder, relationship)
                if kind == "hyperlink":
                    part.links.append(relationship)
                elif target and (kind in kinds or kind == "officeDocument"):
                    if target not in self.parts:
                        self.parts[target] = Part(kind, self._tree(target))
                        waiting.append((target, self.parts[target]))
                    part.related[identifier] = self.parts[target]
                elif clean:
                    part.left_out[identifier] = kind
                    remove(relationship)
        for part in top.related.values():
            if part.kind == "officeDocument":
                return part
        raise damaged()

    def write(self) -> bytes:
        names = self._trees if self._clean else self._names.values()
        if self._clean:
            for override in self._tree(CONTENT_TYPES).findall("{*}Override"):
                if self._find(override.get("PartName", "")) not in self._trees:
                    remove(override)
        output = BytesIO()
        with zipfile.ZipFile(output, "w") as archive:
            for name in names:
                if name in self._trees:
                    data = etree.tostring(self._trees[name], encoding="UTF-8", standalone=True)
                else:
                    data = self._read(name)
                # A fresh entry has no time, comment or owner.
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
        return output.getvalue()

    def _main_content_type(self) -> str:
        if CONTENT_TYPES not in self._names.values():
            return ""
        types = (entry.get("ContentType", "") for entry in self._tree(CONTENT_TYPES))
        return next((name for name in types if name.endswith(".main+xml")), "")

    def _target(self, folder: str, relationship: Element) -> str | None:
        if relationship.get("TargetMode") == "External":
            return None
        return self._find(posixpath.join("/", folder, relationship.get("Target", "")))

    def _find(self, path: str) -> str | None:
        name = posixpath.normpath(path).lstrip("/").lower()
        return self._names.get(name) or self._names.get(unquote(name))

    def _tree(self, name: str) -> Element:
        if name not in self._trees:
            parser = etree.XMLParser(
                resolve_entities=False,
                remove_comments=True,
                remove_pis=True,
                recover=name.endswith(".vml"),  # Excel leaves <br> unclosed there
            )
            try:
                root = etree.fromstring(self._read(name), parser)
            except etree.XMLSyntaxError as error:
                no_memory = error.code == LIBXML_NO_MEMORY  # type: ignore[attr-defined]
                raise (MemoryError() if no_memory else damaged()) from None
            if root is None or root.getroottree().docinfo.doctype:  # type: ignore[union-attr]
                raise damaged()
            self._trees[name] = root
        return self._trees[name]

    def _read(self, name: str) -> bytes:
        with self._archive.open(name) as entry:
            return entry.read(self._archive.getinfo(name).file_size)


def _kind(relationship: Element) -> str:
    return relationship.get("Type", "").rpartition("/")[2]


def local(name: object) -> str:
    """A tag or attribute without its namespace, which differs between strict and transitional files."""
    return str(name).rpartition("}")[2]


def tags(names: str) -> list[str]:
    """Patterns for these local names in any namespace."""
    return ["{*}" + name for name in names.split()]


def beside(element: Element, name: str) -> str:
    """The name in the element's namespace."""
    return element.tag[: element.tag.rfind("}") + 1] + name


def remove(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        element.clear()  # lxml takes quadratic time to detach a large tree
        parent.remove(element)


def remove_all(root: Element, names: str) -> bool:
    """Removes the elements with these local names, and tells whether there were any."""
    found = list(root.iter(*tags(names)))
    for element in found:
        remove(element)
    return bool(found)


def unwrap(element: Element) -> None:
    for child in list(element):
        element.addprevious(child)
    remove(element)
