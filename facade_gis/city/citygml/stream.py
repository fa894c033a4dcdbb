"""The file as a stream of members, so that its size does not matter."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from lxml import etree

from facade_gis.city.citygml.dialect import Dialect, Element, children, name_of, parsed, serialised
from facade_gis.city.citygml.editing import FEATURES, GmlBuilding
from facade_gis.city.citygml.looks import (
    SURFACE_DATA,
    relink_images,
)
from facade_gis.city.citygml.shared import Shared
from facade_gis.city.model import Building
from facade_gis.errors import InputError

_APPEARANCE = "appearanceMember"
_WATCHED = ("{*}CityModel", "{*}cityObjectMember", "{*}featureMember", f"{{*}}{_APPEARANCE}")


class CityGml:
    """Appearances outside the buildings wait on disk, and are written after the last building."""

    suffixes: tuple[str, ...] = (".gml", ".xml", ".citygml")

    def __init__(self, path: Path) -> None:
        self.path, self.count = path, 0
        self.crs_name: str | None = None
        self._members = 0
        self._appearances: list[bytes] = []
        self._shared = Shared()
        for part in self._parts(lambda data: self._shared.keep(data, len(self._appearances))):
            if _is(part, _APPEARANCE):
                self._appearances.append(serialised(part))
            elif _is(part, "cityObjectMember", "featureMember"):
                self._members += 1
                self._shared.note(part)
                self.count += next(part.iter(*FEATURES), None) is not None
            if self.crs_name is None and isinstance(part.tag, str):
                self.crs_name = next(
                    iter(part.xpath("(.//@srsName)[1]", smart_strings=False)), None
                )
        self._shared.index()

    def buildings(self) -> Iterator[Building]:
        for number, part in enumerate(self._parts()):
            if building := self._building(part, number):
                yield building

    def rewrite(
        self, target: Path, edit: Callable[[Building], None], relink: Callable[[str], str]
    ) -> None:
        start, end = _halves(self._root)
        with target.open("wb") as file:
            file.write(b'<?xml version="1.0" encoding="UTF-8"?>\n' + self._prologue + start)
            waiting = self._members
            for number, part in enumerate(self._parts()):
                if _is(part, _APPEARANCE):
                    continue
                if building := self._building(part, number):
                    edit(building)
                    self._shared.drop(building.dropped)
                self._write(file, part, relink)
                if _is(part, "cityObjectMember", "featureMember"):
                    waiting -= 1
                    if not waiting:
                        self._write_appearances(file, relink)
            if not self._members:
                self._write_appearances(file, relink)
            file.write(b"\n" + end + b"\n")

    def _building(self, part: Element, number: int) -> GmlBuilding | None:
        if not isinstance(part.tag, str) or next(part.iter(*FEATURES), None) is None:
            return None
        return GmlBuilding(part, number, self._dialect, self._shared)

    def _parts(self, shelve: Callable[[Element], None] | None = None) -> Iterator[Element]:
        """Yield the model's children in turn and forget them; its appearances come emptied."""
        root = None
        try:
            with self.path.open("rb") as file:
                for event, element in etree.iterparse(
                    file, ("start", "end"), tag=_WATCHED + SURFACE_DATA,
                    resolve_entities="internal", no_network=True, collect_ids=False,
                ):  # fmt: skip
                    if root is None:
                        root = self._opened(element.getroottree().getroot())
                    parent = element.getparent()
                    if event == "start":
                        continue
                    if element is root or parent is root:
                        while len(root):
                            part = root[0]
                            yield part
                            part.clear()
                            root.remove(part)
                            if part is element:
                                break
                    elif _is_shared(element, root):
                        if shelve:
                            shelve(element)
                        element.clear()
                        parent.remove(element)
        except etree.XMLSyntaxError as error:
            raise InputError(f"it is not well-formed XML: {error.msg}") from error
        if root is None:
            raise InputError("it is XML, but not a CityGML CityModel")

    def _opened(self, root: Element) -> Element:
        dialect = Dialect.of(root)
        if dialect is None:
            raise InputError("it is XML, but not a CityModel of CityGML 1.0, 2.0 or 3.0")
        self._dialect, self._root = dialect, root.makeelement(root.tag, root.attrib, root.nsmap)
        notes = reversed(list(root.itersiblings(preceding=True)))
        self._prologue = b"".join(serialised(note) + b"\n" for note in notes)
        self._declarations = [
            f' xmlns{":" + prefix if prefix else ""}="{uri}"'.encode()
            for prefix, uri in root.nsmap.items()
        ]
        return root

    def _write(self, file: BinaryIO, part: Element, relink: Callable[[str], str]) -> None:
        if isinstance(part.tag, str):
            relink_images(part, relink)
        file.write(b"\n" + self._undeclared(serialised(part)))

    def _undeclared(self, text: bytes) -> bytes:
        """Leave out the namespaces that the root declares already."""
        tag, close, rest = text.partition(b">")
        for declaration in self._declarations:
            tag = tag.replace(declaration, b"")
        return tag + close + rest

    def _write_appearances(self, file: BinaryIO, relink: Callable[[str], str]) -> None:
        for number, text in enumerate(self._appearances):
            start, end = _halves(parsed(text))
            file.write(b"\n" + self._undeclared(start))
            for data in self._shared.data_of(number):
                self._write(file, data, relink)
            file.write(b"\n" + end)


def _is(part: Element, *names: str) -> bool:
    return isinstance(part.tag, str) and name_of(part) in names


def _is_shared(data: Element, root: Element) -> bool:
    above = list(data.iterancestors())
    return len(above) == 3 and above[2] is root and _is(above[1], _APPEARANCE)


def _halves(element: Element) -> tuple[bytes, bytes]:
    """Return an emptied model's or appearance's XML before and after the place of its members."""
    mark = etree.Comment("members")
    inner = next(children(element, "Appearance"), element)
    inner.insert(
        next((inner.index(theme) + 1 for theme in children(inner, "theme")), len(inner)), mark
    )
    start, _, end = serialised(element).partition(serialised(mark))
    inner.remove(mark)
    return start, end
