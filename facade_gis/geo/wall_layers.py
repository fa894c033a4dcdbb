"""A wall layer: one line for each picture."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyproj
import shapely

from facade_gis.errors import InputError
from facade_gis.geo.tables import Row, Table, column_names, only_layer, read_csv
from facade_gis.geo.wall import Point, height_unit, map_crs, measure

_COORDINATES = (
    ("x0", "y0", "x1", "y1"),
    ("x1", "y1", "x2", "y2"),
    ("left_x", "left_y", "right_x", "right_y"),
    ("x_left", "y_left", "x_right", "y_right"),
    ("start_x", "start_y", "end_x", "end_y"),
    ("lon1", "lat1", "lon2", "lat2"),
)
_WKT = ("wkt", "geometry", "geom")
_MOST_BEND = 0.05  # of the wall's length


@dataclass(frozen=True)
class WallRow:
    """What a row says, or its `problem`."""

    number: int
    image: Path | None = None
    ends: tuple[Point, Point] | None = None
    base_height: float | None = None
    height: float | None = None
    wall_id: str | None = None
    building_id: str | None = None
    problem: str | None = None


class WallLayer:
    """Pictures are looked for from `pictures`, by default the layer's own folder."""

    def __init__(
        self,
        path: Path,
        crs: str | int | pyproj.CRS | None = None,
        fields: Mapping[str, str] | None = None,
        pictures: Path | None = None,
        usual_crs: pyproj.CRS | None = None,
    ) -> None:
        self.path, self._columns, self._home = (
            path,
            column_names(fields),
            pictures or Path(str(path).partition("|")[0]).parent,
        )
        stated = None
        if path.suffix.lower() in (".csv", ".tsv", ".txt"):
            names, self._rows = read_csv(path, self._columns["image"])
        else:
            table = Table(path, only_layer(path, "LineString", "walls"))
            names, self._rows, stated = table.names, list(table.rows()), table.crs
        for key in {"image", *(fields or ())} - {"footprint_height"}:
            if not set(names) & set(self._columns[key]):
                raise InputError(
                    f"{path}: it has no field {self._columns[key][0]!r}; name the one to use "
                    f"for the {key}"
                )
        if not self._rows:
            raise InputError(f"{path}: it has no rows")
        self._coordinates = next((four for four in _COORDINATES if set(four) <= set(names)), None)
        if not (self._coordinates or set(_WKT) & set(names) or any(r.geometry for r in self._rows)):
            raise InputError(
                f"{path}: it has no lines, and neither the columns x0, y0, x1, y1 nor WKT"
            )
        chosen = crs or stated or usual_crs
        if chosen is None:
            raise InputError(f"{path}: it does not state its CRS; give one such as EPSG:28992")
        self.crs = map_crs(chosen)
        # GDAL takes GeoJSON that states no CRS for degrees.
        if (
            stated
            and stated.to_2d() != self.crs.to_2d()
            and not (stated.is_geographic and "json" in path.suffix.lower())
        ):
            raise InputError(f"{path}: it states its CRS as {stated.name}, not {self.crs.name}")

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[WallRow]:
        for row in self._rows:
            image, wall_id, building_id = (
                row.text(*self._columns[k]) for k in ("image", "wall_id", "building_id")
            )
            path = self._home / image.replace("\\", "/") if image else None
            try:
                line = self._line(row)
                base, height = (row.figure(*self._columns[k]) for k in ("base_height", "height"))
                if base is None and line.has_z:
                    base = min(point[2] for point in line.coords) * height_unit(self.crs)
                ends = line.coords[0][:2], line.coords[-1][:2]
                measure(*ends, self.crs)
                yield WallRow(row.number, path, ends, base, height or None, wall_id, building_id)
            except InputError as error:
                problem = f"{self.path.name}, row {row.number}: {error}"
                yield WallRow(row.number, path, wall_id=wall_id, problem=problem)

    def _line(self, row: Row) -> shapely.LineString:
        with np.errstate(all="ignore"):  # `measure` refuses what is not a number
            shape = row.geometry or shapely.from_wkt(row.text(*_WKT), on_invalid="ignore")
        if not shape and self._coordinates:
            x0, y0, x1, y1 = figures = [row.figure(name) for name in self._coordinates]
            shape = None if None in figures else shapely.LineString([(x0, y0), (x1, y1)])
        parts = shapely.get_parts(shape)
        if len(parts) != 1 or parts[0].geom_type != "LineString" or parts[0].is_empty:
            raise InputError("it needs one line along the wall's base")
        line = parts[0]
        if len(line.coords) > 2:
            chord = shapely.LineString([line.coords[0], line.coords[-1]])
            if line.hausdorff_distance(chord) > _MOST_BEND * chord.length:
                raise InputError("its line bends; draw one straight line for each wall")
        return line
