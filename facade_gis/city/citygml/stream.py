"""The file as a stream of members, so that its size does not matter."""

import copy
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from lxml import etree

from facade_gis.city.citygml import wfs
from facade_gis.city.citygml.appearances import SURFACE_DATA
from facade_gis.city.citygml.dialect import (
    XLINK,
    Dialect,
    Element,
    children,
    name_of,
    parsed,
    serialised,
)
from facade_gis.city.citygml.editing import FEATURES, GmlBuilding
from facade_gis.city.citygml.shared import Shared
from facade_gis.city.model import Building
from facade_gis.city.storage import Links, ModelFile
from facade_gis.core.errors import InputError

# Element and attribute names, from the schemas. The parser reports only those in `_WATCHED`.
_APPEARANCE = "appearanceMember"
_WATCHED = (
    "{*}CityModel",
    "{*}cityObjectMember",
    "{*}featureMember",
    f"{{*}}{_APPEARANCE}",
    *wfs.WATCHED,
)
_LINKS = etree.XPath(
    ".//@codeSpace | .//@xlink:href[not(starts-with(., '#'))]", namespaces={"xlink": XLINK}
)
_SCHEMAS = "{http://www.w3.org/2001/XMLSchema-instance}schemaLocation"


class CityGml:
    """Appearances outside the buildings are kept on disk, and written after the last building."""

    suffixes: tuple[str, ...] = (".gml", ".xml", ".citygml")

    def __init__(self, file: ModelFile, crs_name: str | None = None) -> None:
        self.file, self.count, self.crs_name = file, 0, crs_name
        self._members = 0
        self._appearances: list[bytes] = []
        self._shared = Shared()
        for part in self._parts(lambda data: self._shared.keep(data, len(self._appearances))):
            if _is(part, _APPEARANCE):
                self._appearances.append(serialised(part))
            elif _is(part, "cityObjectMember", "featureMember"):
                self._members += 1
                self._shared.add_member(part)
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

    def rewrite(self, target: Path, edit: Callable[[Building], None], links: Links) -> None:
        def enrich(part: Element, number: int) -> None:
            if building := self._building(part, number):
                edit(building)
                self._shared.drop(building.dropped)

        self._copy(target, enrich, links)
        if self._shared.has_dangling_targets():  # rare; their member may be written already
            first = target.rename(target.with_name(f"{target.name}.first"))
            CityGml(ModelFile(first))._copy(target, lambda part, _: self._shared.drop_foreign(part))
            first.unlink()

    def _copy(
        self, target: Path, change: Callable[[Element, int], None], links: Links | None = None
    ) -> None:
        root = copy.deepcopy(self._root)
        if links:
            _relink(root, links)
        start, end = _around_members(root)
        with target.open("wb") as file:
            file.write(b'<?xml version="1.0" encoding="UTF-8"?>\n' + self._prologue + start)
            waiting = self._members
            for number, part in enumerate(self._parts()):
                if _is(part, _APPEARANCE):
                    continue
                if isinstance(part.tag, str):
                    change(part, number)
                self._write(file, part, links)
                if _is(part, "cityObjectMember", "featureMember"):
                    waiting -= 1
                    if not waiting:
                        self._write_appearances(file, links)
            if not self._members:
                self._write_appearances(file, links)
            file.write(b"\n" + end + b"\n")

    def _building(self, part: Element, number: int) -> GmlBuilding | None:
        if not isinstance(part.tag, str) or next(part.iter(*FEATURES), None) is None:
            return None
        return GmlBuilding(part, number, self._dialect, self._shared)

    def _parts(self, keep: Callable[[Element], None] | None = None) -> Iterator[Element]:
        """Yield the model's children in turn and forget them; its appearances come emptied."""
        root = None
        try:
            with self.file.open() as file:
                for event, element in etree.iterparse(
                    file, ("start", "end"), tag=_WATCHED + SURFACE_DATA,
                    resolve_entities="internal", no_network=True, collect_ids=False,
                ):  # fmt: skip
                    if root is None:
                        root = self._opened(element.getroottree().getroot())
                        is_reply = wfs.is_reply(root)
                    parent = element.getparent()
                    if event == "start":
                        continue
                    if element is root or parent is root:
                        while len(root):
                            part = root[0]
                            yield from wfs.members(part, self._dialect) if is_reply else [part]
                            part.clear()
                            root.remove(part)
                            if part is element:
                                break
                    elif _is_shared(element, root):
                        if keep:
                            keep(element)
                        element.clear()
                        parent.remove(element)
        except etree.XMLSyntaxError as error:
            raise InputError(f"it is not well-formed XML: {error.msg}") from error
        if root is None:
            raise InputError("it is XML, but not a CityGML CityModel")

    def _opened(self, root: Element) -> Element:
        model = wfs.as_model(root) if wfs.is_reply(root) else root
        dialect = Dialect.of(model)
        if dialect is None:
            raise InputError("it is XML, but not a CityModel of CityGML 1.0, 2.0 or 3.0")
        self._dialect, self._root = dialect, root.makeelement(model.tag, model.attrib, model.nsmap)
        notes = reversed(list(root.itersiblings(preceding=True)))
        self._prologue = b"".join(serialised(note) + b"\n" for note in notes)
        self._declarations = [
            f' xmlns{":" + prefix if prefix else ""}="{uri}"'.encode()
            for prefix, uri in model.nsmap.items()
        ]
        return root

    def _write(self, file: BinaryIO, part: Element, links: Links | None) -> None:
        if links and isinstance(part.tag, str):
            _relink(part, links)
        file.write(b"\n" + self._without_root_namespaces(serialised(part)))

    def _without_root_namespaces(self, text: bytes) -> bytes:
        """Leave out the namespaces that the root declares already."""
        tag, close, rest = text.partition(b">")
        for declaration in self._declarations:
            tag = tag.replace(declaration, b"")
        return tag + close + rest

    def _write_appearances(self, file: BinaryIO, links: Links | None) -> None:
        for number, text in enumerate(self._appearances):
            start, end = _around_members(parsed(text))
            file.write(b"\n" + self._without_root_namespaces(start))
            for data in self._shared.data_of(number):
                self._write(file, data, links)
            file.write(b"\n" + end)


def _relink(part: Element, links: Links) -> None:
    for path in part.iter("{*}imageURI"):
        path.text = links.image((path.text or "").strip())
    for path in part.iter("{*}libraryObject"):
        path.text = links.other((path.text or "").strip())
    for value in _LINKS(part):
        value.getparent().set(value.attrname, links.other(str(value)))
    if schemas := part.get(_SCHEMAS):
        part.set(_SCHEMAS, " ".join(map(links.other, schemas.split(" "))))


def _is(part: Element, *names: str) -> bool:
    return isinstance(part.tag, str) and name_of(part) in names


def _is_shared(data: Element, root: Element) -> bool:
    above = list(data.iterancestors())
    return len(above) == 3 and above[2] is root and _is(above[1], _APPEARANCE)


def _around_members(element: Element) -> tuple[bytes, bytes]:
    """Return an emptied model's or appearance's XML before and after the place of its members."""
    mark = etree.Comment("members")
    inner = next(children(element, "Appearance"), element)
    inner.insert(
        next((inner.index(theme) + 1 for theme in children(inner, "theme")), len(inner)), mark
    )
    start, _, end = serialised(element).partition(serialised(mark))
    inner.remove(mark)
    return start, end
