"""Façades again from the layers `openings` and `walls`, which a user may have edited."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyproj
import shapely

from facade_gis.core.crs import LOCAL, reprojected
from facade_gis.core.errors import InputError
from facade_gis.core.facade import Element
from facade_gis.core.layers import Layer, transformed
from facade_gis.core.wall import Wall
from facade_gis.io.facade_layers import OUR_FIELDS, element_from, stored_heights
from facade_gis.io.rows import Header, Row
from facade_gis.io.tables import Table, layers_in

_NAMES = ("walls", "openings", "balconies")
_UNPLACED = "it has no layer of walls; place the picture before parsing it"


@dataclass
class Edited:
    """A row of `walls` and its `values`, its wall if it has a line and a height, and what is on it.

    `balconies` is None if the file has no such layer.
    """

    row: Row
    values: dict[str, Any]
    wall: Wall | None
    openings: list[Element]
    balconies: list[Element] | None


class EditedLayers:
    """`walls` are by their id. `own_fields` are those that the user added, by layer."""

    def __init__(self, rows: Mapping[str, list[Row]], crs: pyproj.CRS) -> None:
        self.crs, self.has_balconies = crs, "balconies" in rows
        self.own_fields: dict[str, dict[str, type]] = {name: {} for name in _NAMES}
        self.walls: dict[str, Edited] = {}
        for row in rows["walls"]:
            if (name := row.text("wall_id") or f"row-{row.number}") in self.walls:
                raise row.error(f"another wall has the wall_id {name!r} too")
            wall = _wall_from(row, name, crs)
            balconies: list[Element] | None = [] if self.has_balconies else None
            self.walls[name] = Edited(row, row.others({"fid"}), wall, [], balconies)
            self.own_fields["walls"] |= row.header.others({"fid"})
        self._placed = [edited for edited in self.walls.values() if edited.wall]
        self._pictures = shapely.STRtree([_picture(e.wall) for e in self._placed if e.wall])
        for name in ("openings", "balconies"):
            for row in rows.get(name, ()):
                self.own_fields[name] |= row.header.others(OUR_FIELDS)
                self._add(row, name)

    def update(self, item: "EditedLayers") -> None:
        """Take the walls of one item of a batch from its own file."""
        for name, edited in item.walls.items():
            merged = self.walls[name].values if name in self.walls else {}
            self.walls[name] = replace(edited, values=merged | edited.values)
        for name, fields in item.own_fields.items():
            self.own_fields[name] |= fields

    @classmethod
    def from_file(cls, path: Path) -> "EditedLayers":
        if path.suffix.lower() == ".geojson":
            if path.stem in ("walls", "balconies"):
                raise InputError(f"{path}: give the file of openings, which lies beside it")
            files = {name: path.with_name(f"{name}.geojson") for name in _NAMES} | {
                "openings": path
            }
            tables = {name: Table(file) for name, file in files.items() if file.exists()}
        else:
            present = layers_in(path)
            tables = {name: Table(path, name) for name in _NAMES if name in present}
        if not tables.keys() >= {"walls", "openings"}:
            raise InputError(f"{path}: {_UNPLACED}")
        crs, rows = tables["walls"].crs or LOCAL, defaultdict[str, list[Row]](list)
        for name, table in tables.items():
            rows[name] += [
                Row(r.source, r.number, reprojected(r.geometry, table.crs, crs), r.header, r.cells)
                for r in table.rows()
            ]
        return cls(rows, crs)

    @classmethod
    def from_layers(cls, layers: Mapping[str, Layer], crs: pyproj.CRS | None) -> "EditedLayers":
        if not layers.keys() >= {"walls", "openings"}:
            raise InputError(f"the result cannot be measured: {_UNPLACED}")
        rows = {name: list(_rows(name, layers[name])) for name in _NAMES if name in layers}
        return cls(rows, crs or LOCAL)

    def _add(self, row: Row, layer: str) -> None:
        parts = shapely.get_parts(row.geometry)
        if not len(parts) or not all(isinstance(p, shapely.Polygon) and p.area for p in parts):
            raise row.error("it is no polygon; draw it again, or delete it")
        if name := row.text("wall_id"):
            owners = [self.walls[name]] if name in self.walls else []
        else:
            under = self._pictures.query(shapely.centroid(row.geometry), "intersects")
            owners = [self._placed[index] for index in under]
        if len(owners) != 1 or not (wall := owners[0].wall):
            raise row.error(
                "its wall is not known; give it the wall_id of a wall that has a line and a "
                "top_height_m"
            )
        # If the user has since given a base height, the top may still count from the base.
        frame = shapely.box(0, 0, wall.length, max(wall.height, wall.top_height))
        for outline in transformed(parts, ~wall.to_map):
            if not frame.intersects(outline.centroid):
                raise row.error(
                    f"it lies outside its wall {wall.wall_id!r}; correct its wall_id, or that "
                    "wall's line or heights"
                )
            getattr(owners[0], layer).append(element_from(row, outline))


def _wall_from(row: Row, name: str, crs: pyproj.CRS) -> Wall | None:
    base, top = stored_heights(row)
    if not row.geometry or top is None:
        return None
    left, right = map(tuple, shapely.get_coordinates(row.geometry)[[0, -1]].tolist())
    return Wall(left, right, crs, base, top, name, row.text("building_id"))


def _picture(wall: Wall) -> shapely.Polygon:
    return transformed(shapely.box(0, 0, wall.length, wall.height), wall.to_map)


def _rows(name: str, given: Layer) -> Iterator[Row]:
    if not isinstance(given, Layer):
        raise InputError(f"the layer {name} must stay a Layer; change its features instead")
    layer = given.with_added_fields()
    header = Header(layer.fields, layer.fields.values())
    for number, (shape, values) in enumerate(layer.features, 1):
        yield Row(f"the layer {name}", number, shape, header, list(map(values.get, layer.fields)))
