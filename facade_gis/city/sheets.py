"""A spatial index on disk of 3D openings, queried for each building while the model streams.

A *sheet* is the part of a wall plane that one picture shows: a row of the layer `walls`.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pyproj
import shapely

from facade_gis.core.arrays import Array
from facade_gis.core.crs import LOCAL, height_unit, reprojected, vertical_unit
from facade_gis.core.errors import InputError
from facade_gis.core.layers import Feature
from facade_gis.core.wall import MAX_WALL_METRES, Wall
from facade_gis.io.corrections import OpeningsFile
from facade_gis.io.disk_store import DiskStore
from facade_gis.io.facade_layers import OUR_FIELDS, stored_heights
from facade_gis.io.rows import Row
from facade_gis.io.tables import Table, layers_in, only_layer

Line = Sequence[Sequence[float]]
# All other fields of an opening go into the model.
_LEFT_BEHIND = OUR_FIELDS - {"opening_id"}
_RESERVED = ("id", "type", "parent", "children")  # in CityJSON


class Sheet(NamedTuple):
    """`line` runs from left to right in the model's CRS; the rest is as the layer has it.

    If `base` is not known, `top` counts from it.
    """

    line: Line
    base: float | None
    top: float
    wall_id: str
    building_id: str | None
    object_id: str | None
    status: str
    reason: str | None
    needs_look: bool
    wall_area: float | None
    seen: float | None

    def standing_at(self, base: float) -> "Sheet":
        return self._replace(base=base, top=base + self.top)


class Opening3D(NamedTuple):
    """`points` are east and north in the model's CRS, and heights in metres.

    One from a sheet winds counter-clockwise from outside. If its wall's base height is not known,
    its heights count from the ground along the line `counts_from`. `more` has further attributes.
    """

    points: list[list[float]]
    name: str
    confidence: float | None
    inferred: bool
    building_id: str | None = None
    object_id: str | None = None
    from_sheet: bool = False
    counts_from: Line | None = None
    wall_id: str | None = None
    more: dict[str, Any] | None = None

    @property
    def attributes(self) -> dict[str, Any]:
        ours = {"class": self.name, "confidence": self.confidence, "inferred": self.inferred}
        return {name: v for name, v in (ours | (self.more or {})).items() if v is not None}


class _SheetIndex:
    """A spatial index of sheets as they lie flat on the map, in the CRS of their own file."""

    def __init__(self, crs: pyproj.CRS) -> None:
        self._store, self._reach = DiskStore(), 1e-3 if crs.is_geographic else 100
        self._wall = lru_cache(256)(partial(Wall, crs=crs, wall_id=""))

    def add(self, ends: Array, sheet: Sheet) -> None:
        self._store.add(shapely.LineString(ends).bounds, (ends.tolist(), sheet), name=sheet.wall_id)

    def named(self, name: str | None) -> Sheet | None:
        return next((Sheet(*values) for _, values in self._store.named(name or "")), None)

    def under(self, shape: shapely.Polygon, name: str | None) -> list[tuple[Wall, Sheet, Array]]:
        """Return the walls that a polygon may be meant for, each with its corners on that wall."""
        if name:
            near = self._store.named(name)
        else:  # it can only be meant for a picture under it
            near = [value for _, value, _ in self._store.near(shape.buffer(self._reach).bounds)]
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


class OpeningIndex:
    """`left_out` has each feature that cannot be lifted, flat on the map and with its `reason`."""

    def __init__(self, files: Sequence[OpeningsFile], crs: pyproj.CRS, *, inferred: bool) -> None:
        self.openings, self.sheets, self._crs = DiskStore(), DiskStore(), crs
        self.left_out: list[Feature] = []
        for opening in (o for f in files for o in self._read(f) if o.wall_id not in f.skipped):
            if inferred or not opening.inferred:
                (west, south, _), (east, north, _) = (
                    np.min(opening.points, 0),
                    np.max(opening.points, 0),
                )
                self.openings.add((west, south, east, north), opening)

    def _read(self, file: OpeningsFile) -> Iterator[Opening3D]:
        path, layers = file.path, layers_in(file.path)
        layer = file.layer or ("openings" if "openings" in layers else None)
        layer = layer or only_layer(path, "Polygon", "openings_3d")
        beside = path.with_name("walls.geojson")
        walls = Table(path, "walls") if "walls" in layers else None
        if path.suffix == ".geojson" and beside.exists():
            walls = Table(beside)
        if walls is None and layer == "openings" and "openings_3d" in layers:
            layer = file.layer or "openings_3d"
        table, flats = Table(path, layer), None
        if walls and "top_height_m" in walls.header.names:
            flats = self._flats(walls, file)
        if walls and flats and (layer == "openings" or " Z" not in (layers.get(layer or "") or "")):
            return self._from_sheets(table, flats, walls.crs or LOCAL)
        return self._upright(table, flats)

    def _flats(self, walls: Table, file: OpeningsFile) -> _SheetIndex:
        crs = walls.crs or LOCAL
        flats = _SheetIndex(crs)
        for ends, sheet in self._sheets_in(walls, crs):
            if crs.is_engineering and not self._crs.is_engineering:
                raise InputError(f"{file.path}: its walls have no place on the map")
            if file.has_totals:
                self.sheets.add(shapely.LineString(sheet.line).bounds, sheet)
            if sheet.status != "failed":
                flats.add(ends, sheet)
        return flats

    def _leave_out(self, table: Table, row: Row, reason: str) -> None:
        flat = row.geometry if row.geometry and row.geometry.area else None
        shape = flat and shapely.force_3d(reprojected(flat.convex_hull, table.crs, self._crs))
        values = {name: row.text(name) for name in ("class", "wall_id", "opening_id")} | {
            "reason": reason
        }
        on_map = shape and np.isfinite(shape.bounds).all()
        self.left_out.append(Feature(shape if on_map else None, values))

    def _upright(self, table: Table, flats: _SheetIndex | None) -> Iterator[Opening3D]:
        crs = table.crs or self._crs
        unit = (
            (vertical_unit(crs) or 1) if "sill_height_m" in table.header.names else height_unit(crs)
        )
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
                    sheet = flats and flats.named(row.text("wall_id"))
                    yield _opening(
                        points[:-1] * (1, 1, unit),
                        row,
                        building_id=row.text("building_id"),
                        wall_id=row.text("wall_id"),
                        counts_from=sheet.line if sheet and sheet.base is None else None,
                    )
                else:
                    self._leave_out(table, row, "it lies outside the model's CRS")

    def _from_sheets(
        self, table: Table, flats: _SheetIndex, crs: pyproj.CRS
    ) -> Iterator[Opening3D]:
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
            base, top = stored_heights(row)
            if row.text("status") == "failed":  # it has no picture, but its wall should say why
                base, top = -MAX_WALL_METRES, MAX_WALL_METRES
            if not row.geometry or top is None:
                continue
            ends = shapely.get_coordinates(row.geometry)[[0, -1]]
            line = reprojected(shapely.LineString(ends), crs, self._crs)
            sheet = Sheet(
                shapely.get_coordinates(line).tolist(),
                base,
                top,
                row.text("wall_id") or "",
                row.text("building_id"),
                row.text("object_id"),
                row.text("status") or "done",
                row.text("reason"),
                row.flag("needs_look"),
                row.figure("wall_area_m2"),
                row.figure("seen"),
            )
            if np.isfinite(sheet.line).all():
                yield ends, sheet

    def _lifted(self, row: Row, wall: Wall, sheet: Sheet, places: Array) -> Opening3D:
        if not shapely.LinearRing(places).is_ccw:
            places = places[::-1]
        left, right = np.array(sheet.line)
        plan = left + places[:, :1] / wall.length * (right - left)
        return _opening(
            np.column_stack([plan, (sheet.base or 0) + places[:, 1]]),
            row,
            building_id=sheet.building_id,
            object_id=sheet.object_id,
            from_sheet=True,
            wall_id=sheet.wall_id,
            counts_from=sheet.line if sheet.base is None else None,
        )

    def _polygons(self, table: Table, row: Row) -> list[shapely.Polygon]:
        shape = row.geometry
        parts = (
            [shape] if shape is None or shape.geom_type == "Polygon" else shapely.get_parts(shape)
        )
        found = [part for part in parts if part and part.geom_type == "Polygon"]
        if not found:
            self._leave_out(table, row, "it is not a polygon")
        elif row.flag("in_roof"):
            self._leave_out(table, row, "it is in the roof")
            return []
        elif (name := (row.text("class") or "").lower()) in ("balcony", "wall", "roof"):
            self._leave_out(table, row, f"a {name} is no opening")
            return []
        return found


def _opening(points: Array, row: Row, **place: Any) -> Opening3D:
    name, floor = (row.text("class", "type") or "window").lower(), row.text("floor")
    own = row.others(_LEFT_BEHIND if row.text("class") else {*_LEFT_BEHIND, "type"})
    more = {"floor": int(floor) if floor and re.fullmatch(r"-?[0-9]{1,4}", floor) else floor}
    more |= {f"own_{key}" if key in _RESERVED else key: value for key, value in own.items()}
    return Opening3D(
        points.tolist(), name, row.figure("confidence"), row.flag("inferred"), more=more, **place
    )
