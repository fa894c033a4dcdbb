"""Building footprints, which know the ends of each wall and which side of it is outside."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import mode
from typing import NamedTuple, Protocol

import numpy as np
import pyproj
import shapely

from facade_gis.core.arrays import Array
from facade_gis.core.crs import Point, metres_per_unit, reprojected
from facade_gis.core.errors import InputError
from facade_gis.io.rows import COLUMNS, Row
from facade_gis.io.tables import Bounds, Table, no_crs, only_layer

Ends = tuple[Point, Point]
_SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)
_REACH = 30  # metres from a click to its wall
_STRAIGHT = 0.25  # metres by which the vertices of one side may leave its line


def footprint_id(row: Row, names: Sequence[str] = COLUMNS["building_id"]) -> str:
    return row.text(*names, "id", "fid") or f"building-{row.number}"


class Plan(NamedTuple):
    building_id: str
    outline: shapely.Geometry
    #: From a city model, the (n, 3) points on which it stands.
    ground: Array | None = None


class Source(Protocol):
    path: Path
    crs: pyproj.CRS | None

    def plans(self, within: Bounds) -> Iterator[Plan]:
        """Yield at least the footprints that meet these bounds."""


class FootprintLayer:
    def __init__(self, path: Path) -> None:
        self._table = Table(path, only_layer(path, "Polygon"))
        self.path, self.crs = path, self._table.crs

    def plans(self, within: Bounds) -> Iterator[Plan]:
        # Filtering loses the rows' numbers, which are the ids if there are no others.
        named = {*COLUMNS["building_id"], "id", "fid"} & set(self._table.header.names)
        for row in self._table.rows(within if named else None):
            if row.geometry and row.geometry.area:
                yield Plan(footprint_id(row), row.geometry)


class Footprints:
    """The footprints near some points. `crs` is that of the points, or else the source's."""

    def __init__(self, source: Source, crs: pyproj.CRS | None, near: Sequence[Point]) -> None:
        path, chosen = source.path, crs or source.crs
        if chosen is None:
            raise no_crs(path)
        self.path, self.crs, self._source_crs = path, chosen, source.crs
        self._metres = np.array(metres_per_unit(near[0], chosen))
        room = _REACH / abs(self._metres)
        area = shapely.box(*(np.min(near, 0) - room), *(np.max(near, 0) + room))
        self._plans = list(source.plans(reprojected(area, chosen, source.crs).bounds))
        shapes = reprojected(np.array([p.outline for p in self._plans], object), source.crs, chosen)
        self._tree = shapely.STRtree(
            shapely.transform(shapes, lambda points: points * self._metres)
        )

    def side_at(self, point: Point) -> tuple[Ends, Plan]:
        """Return the nearest side from left to right, and its footprint."""
        click, sides = shapely.Point(point * self._metres), []
        for index in self._tree.query(click, "dwithin", _REACH):
            shape = shapely.orient_polygons(self._tree.geometries[index].simplify(_STRAIGHT))
            for ring in shapely.get_rings(shapely.get_parts(shape)):
                for left, right in pairwise(shapely.get_coordinates(ring)):
                    sides.append(
                        (shapely.LineString([left, right]).distance(click), left, right, index)
                    )
        for distance, left, right, index in sorted(sides, key=lambda side: side[0]):
            # A party wall is never what was meant.
            if distance <= _REACH and len(self._behind(right, left, [0.3])) < len(_SHARES):
                (x0, y0), (x1, y1) = (np.array([left, right]) / self._metres).tolist()
                return ((x0, y0), (x1, y1)), self._plans[index]
        raise InputError(
            f"{self.path}: no polygon has a free side within {_REACH} m of the point; check the "
            "layer and the CRS"
        )

    def faced(self, ends: Ends) -> tuple[Ends, Plan | None]:
        """Return a line the way round that has its building behind it, and that footprint."""
        left, right = np.array(ends) * self._metres
        behind, before = (self._behind(*way, [0.3, 1, 2]) for way in ((left, right), (right, left)))
        if len(before) > len(behind):
            return (ends[1], ends[0]), self._plans[mode(before)]
        return ends, self._plans[mode(behind)] if behind else None

    def base_height(self, plan: Plan | None, ends: Ends) -> float | None:
        """Return the lowest ground along a wall, if its footprint has heights."""
        if plan is None or plan.ground is None:
            return None
        points = reprojected(shapely.points(plan.ground[:, :2]), self._source_crs, self.crs)
        line = shapely.LineString(np.array(ends) * self._metres)
        distance = line.distance(shapely.points(shapely.get_coordinates(points) * self._metres))
        return float(plan.ground[distance <= distance.min() + _STRAIGHT, 2].min())

    def _behind(self, left: Array, right: Array, depths: list[float]) -> list[int]:
        """Return the footprint at each of some points behind a line that has one."""
        x, y = (right - left) / (np.hypot(*(right - left)) or 1)
        probes = [
            left + share * (right - left) + np.multiply((-y, x), depth)
            for share in _SHARES
            for depth in depths
        ]
        return self._tree.query(shapely.points(probes), "intersects")[1].tolist()
