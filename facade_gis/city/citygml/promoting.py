"""What gets no openings, but belongs in a building's LoD3: installations, edges and terrain."""

import copy
import re
from collections.abc import Callable, Iterator

from facade_gis.city.citygml.appearances import Appearance, AppearanceWriter
from facade_gis.city.citygml.dialect import HREF, Dialect, Element, children, name_of
from facade_gis.city.citygml.geometry import boundary_surfaces
from facade_gis.city.model import unclosed

# Element names, from the schemas.
_LEVELLED = re.compile(r"lod([123])(\w+)")
_CURVES = ("MultiCurve", "TerrainIntersection", "TerrainIntersectionCurve")
_HOLDERS = ("outerBuildingInstallation", "buildingInstallation")


def lower_parts(feature: Element, ids: dict[str, Element]) -> Iterator[Element]:
    """Yield the properties that need a copy in LoD3."""
    for kind in _CURVES:
        yield from _highest([part for part in children(feature) if part.tag.endswith(kind)])
    for owner in installations(feature, ids):
        yield from _highest([part for element in owner for part in children(element)])


def installations(feature: Element, ids: dict[str, Element]) -> Iterator[list[Element]]:
    """Yield each installation with its surfaces."""
    for holder in children(feature, *_HOLDERS):
        for installation in children(holder):
            yield [installation, *boundary_surfaces(installation, ids)]


def promote(
    parts: list[Element],
    dialect: Dialect,
    appearance_writer: AppearanceWriter,
    appearances: Callable[[str], list[Appearance]],
    fresh_id: Callable[[], str],
) -> None:
    """Copy properties into LoD3, with new ids, and with their links and appearances following."""
    copies = list(map(copy.deepcopy, parts))
    elements = [element for part in copies for element in part.iter("{*}*")]
    names = {old: fresh_id() for element in elements if (old := element.get(dialect.id))}
    for element in elements:
        if element.get(dialect.id):
            element.set(dialect.id, names[element.get(dialect.id)])
        if (target := element.get(HREF, "").removeprefix("#")) in names:
            element.set(HREF, f"#{names[target]}")
    for old, new in names.items():
        for appearance in appearances(old):
            places = {
                names[ring]: unclosed(p)
                for ring, p in (appearance.places or {}).items()
                if ring in names and p
            }
            if places or appearance.places is None:
                appearance_writer.add(appearance, new, places)
    for part, made in zip(parts, copies, strict=True):
        made.tag = re.sub(r"\}lod\d", "}lod3", part.tag)
        if made.tag.endswith(("Solid", "MultiSurface", *_CURVES)):
            dialect.insert(part.getparent(), made)
        else:
            part.addnext(made)


def _highest(parts: list[Element]) -> list[Element]:
    """Return those of the highest level, unless that is 3."""
    levels = {p: int(found[1]) for p in parts if (found := _LEVELLED.fullmatch(name_of(p)))}
    return [part for part, level in levels.items() if level == max(levels.values()) < 3]
