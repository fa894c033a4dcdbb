"""A layer of openings, lifted into 3D and kept by place until its building comes by.

A *sheet* is the part of a wall plane that one picture shows: a row of the layer `walls`.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyproj
import shapely

from facade_gis.arrays import Array
from facade_gis.errors import InputError
from facade_gis.geo.shelf import Shelf
from facade_gis.geo.tables import Row, Table, layers_in, only_layer
from facade_gis.geo.vectors import Feature, reprojected
from facade_gis.geo.wall import LOCAL, MAX_WALL_METRES, Wall, height_unit, vertical_unit


class Sheet(NamedTuple):
    """`line` runs from left to right in the model's CRS; the rest is as the layer has it."""

    line: list[list[float]]
    base: float
    top: float
    wall_id: str
    building_id: str | None
    object_id: str | None
    status: str
    reason: str | None
    wall_area: float | None
    seen: float | None


class Opening(NamedTuple):
    """`points` are east and north in the model's CRS, and heights in metres.

    One from a sheet winds counter-clockwise from outside. `floating` says that its heights count
    from the building's base.
    """

    points: list[list[float]]
    name: str
    confidence: float | None
    inferred: bool
    building_id: str | None = None
    object_id: str | None = None
    from_sheet: bool = False
    floating: bool = False
    wall_id: str | None = None


class _Flats:
    """Sheets as they lie flat on the map, in the CRS of their own file."""

    def __init__(self, crs: pyproj.CRS) -> None:
        self._shelf, self._reach = Shelf(), 1e-3 if crs.is_geographic else 100
        self._wall = lru_cache(256)(partial(Wall, crs=crs, wall_id=""))

    def add(self, ends: Array, sheet: Sheet) -> None:
        self._shelf.add(shapely.LineString(ends).bounds, (ends.tolist(), sheet), name=sheet.wall_id)

    def under(self, shape: shapely.Polygon, name: str | None) -> list[tuple[Wall, Sheet, Array]]:
        """Return the walls that a polygon may be meant for, each with its corners on that wall."""
        if name:
            near = self._shelf.named(name)
        else:  # it can only be meant for a picture under it
            near = [value for _, value, _ in self._shelf.near(shape.buffer(self._reach).bounds)]
        corners, fits = shapely.get_coordinates(shape.exterior)[:-1], []
        for ends, values in near:
            sheet = Sheet(*values)
            if name or sheet.status == "done":
                wall = self._wall(*map(tuple, ends), base_height=sheet.base, top_height=sheet.top)
                places = np.column_stack(~wall.to_map @ tuple(corners.T))
                middle = places.mean(0)
                inside = ((middle > 0) & (middle < (wall.length, wall.height))).all()
                if inside or (name and len(near) == 1):
                    fits.append((wall, sheet, places))
        return fits


class Openings:
    """`left_out` has each feature that cannot be lifted, flat on the map and with its `reason`.

    With `may_float`, a base height of 0 is taken for one that was never given.
    """

    def __init__(
        self, paths: Sequence[Path], crs: pyproj.CRS, *, inferred: bool, may_float: bool
    ) -> None:
        self.may_float = may_float
        self.openings, self.sheets, self._crs = Shelf(), Shelf(), crs
        self.left_out: list[Feature] = []
        for opening in chain.from_iterable(map(self._read, dict.fromkeys(paths))):
            if inferred or not opening.inferred:
                (west, south, _), (east, north, _) = (
                    np.min(opening.points, 0),
                    np.max(opening.points, 0),
                )
                self.openings.add((west, south, east, north), opening)

    def _read(self, path: Path) -> Iterator[Opening]:
        layers = layers_in(path)
        if "openings" not in layers or "|" in path.name:
            return self._upright(Table(path, only_layer(path, "Polygon", "openings_3d")))
        if "walls" in layers:
            return self._from_sheets(Table(path, "openings"), Table(path, "walls"))
        return self._upright(Table(path, "openings_3d" if "openings_3d" in layers else "openings"))

    def _leave_out(self, table: Table, row: Row, reason: str) -> None:
        flat = row.geometry if row.geometry and row.geometry.area else None
        shape = flat and shapely.force_3d(reprojected(flat.convex_hull, table.crs, self._crs))
        values = {name: row.text(name) for name in ("class", "wall_id")} | {"reason": reason}
        on_map = shape and np.isfinite(shape.bounds).all()
        self.left_out.append(Feature(shape if on_map else None, values))

    def _upright(self, table: Table) -> Iterator[Opening]:
        crs = table.crs or self._crs
        unit = (vertical_unit(crs) or 1) if "sill_height_m" in table.names else height_unit(crs)
        for row in table.rows():
            for shape in self._polygons(table, row):
                points = shapely.get_coordinates(
                    reprojected(shape.exterior, table.crs, self._crs), include_z=True
                )
                if not shape.has_z or not np.ptp(points[:, 2]):
                    raise InputError(
                        f"{table.path}: its openings are flat and it has no layer of walls; "
                        "place the picture before parsing it, or give upright 3D polygons"
                    )
                if np.isfinite(points).all():
                    yield _opening(
                        points[:-1] * (1, 1, unit), row, building_id=row.text("building_id")
                    )
                else:
                    self._leave_out(table, row, "it lies outside the model's CRS")

    def _from_sheets(self, table: Table, walls: Table) -> Iterator[Opening]:
        crs = walls.crs or LOCAL
        if crs.is_engineering and not self._crs.is_engineering:
            raise InputError(f"{table.path}: its walls have no place on the map")
        flats = _Flats(crs)
        for ends, sheet in self._sheets_in(walls, crs):
            self.sheets.add(shapely.LineString(sheet.line).bounds, sheet)
            if sheet.status != "failed":
                flats.add(ends, sheet)
        for row in table.rows():
            for shape in self._polygons(table, row):
                fits = flats.under(reprojected(shape, table.crs, crs), row.text("wall_id"))
                if len(fits) == 1:
                    yield self._lifted(row, *fits[0])
                elif fits:
                    self._leave_out(
                        table, row, "it lies on several walls' pictures, and needs its wall_id"
                    )
                else:
                    self._leave_out(table, row, "its wall_id names no wall, or it lies on none")

    def _sheets_in(self, walls: Table, crs: pyproj.CRS) -> Iterator[tuple[Array, Sheet]]:
        """Yield each wall's ends in its own CRS, and its sheet."""
        for row in walls.rows():
            heights = row.figure("base_height_m"), row.figure("top_height_m")
            if row.text("status") == "failed":  # it has no picture, but its wall should say why
                heights = -MAX_WALL_METRES, MAX_WALL_METRES
            if not row.geometry or heights[0] is None or heights[1] is None:
                continue
            ends = shapely.get_coordinates(row.geometry)[[0, -1]]
            line = reprojected(shapely.LineString(ends), crs, self._crs)
            sheet = Sheet(
                shapely.get_coordinates(line).tolist(),
                heights[0],
                heights[1],
                row.text("wall_id") or "",
                row.text("building_id"),
                row.text("object_id"),
                row.text("status") or "done",
                row.text("reason"),
                row.figure("wall_area_m2"),
                row.figure("seen"),
            )
            if np.isfinite(sheet.line).all():
                yield ends, sheet

    def _lifted(self, row: Row, wall: Wall, sheet: Sheet, places: Array) -> Opening:
        if not shapely.LinearRing(places).is_ccw:
            places = places[::-1]
        left, right = np.array(sheet.line)
        plan = left + places[:, :1] / wall.length * (right - left)
        return _opening(
            np.column_stack([plan, sheet.base + places[:, 1]]),
            row,
            building_id=sheet.building_id,
            object_id=sheet.object_id,
            from_sheet=True,
            wall_id=sheet.wall_id,
            floating=not sheet.base and not sheet.object_id,
        )

    def _polygons(self, table: Table, row: Row) -> list[shapely.Polygon]:
        shape = row.geometry
        parts = (
            [shape] if shape is None or shape.geom_type == "Polygon" else shapely.get_parts(shape)
        )
        found = [part for part in parts if part and part.geom_type == "Polygon"]
        if not found:
            self._leave_out(table, row, "it is not a polygon")
        elif _is_true(row.text("in_roof")):
            self._leave_out(table, row, "it is in the roof")
            return []
        elif (name := (row.text("class") or "").lower()) in ("balcony", "wall", "roof"):
            self._leave_out(table, row, f"a {name} is no opening")
            return []
        return found


def _is_true(text: str | None) -> bool:
    return (text or "").lower() in ("1", "true", "t", "yes")


def _opening(points: Array, row: Row, **place: Any) -> Opening:
    name = (row.text("class", "type") or "window").lower()
    return Opening(
        points.tolist(), name, row.figure("confidence"), _is_true(row.text("inferred")), **place
    )
