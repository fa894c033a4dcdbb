"""A wall layer: one line for each picture."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyproj
import shapely

from facade_gis.core.crs import Point, height_unit, map_crs
from facade_gis.core.errors import InputError
from facade_gis.core.wall import length_and_inward
from facade_gis.io.facade_layers import stored_heights
from facade_gis.io.rows import Header, Row, column_names
from facade_gis.io.spreadsheets import is_spreadsheet, read_spreadsheet
from facade_gis.io.tables import Table, no_crs, only_layer, split_layer

_COORDINATES = (
    ("x0", "y0", "x1", "y1"),
    ("x1", "y1", "x2", "y2"),
    ("left_x", "left_y", "right_x", "right_y"),
    ("x_left", "y_left", "x_right", "y_right"),
    ("start_x", "start_y", "end_x", "end_y"),
    ("lon1", "lat1", "lon2", "lat2"),
)
_WKT = ("wkt", "geometry", "geom")
_Z = ("z", "z0", "z1", "z2")  # of the base, in the unit of the CRS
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
    """Pictures are looked for from `pictures`, by default the layer's own folder.

    `notes` name the columns and rows that were not used, but may have been meant to be.
    """

    def __init__(
        self,
        path: Path,
        crs: str | int | pyproj.CRS | None = None,
        fields: Mapping[str, str] | None = None,
        pictures: Path | None = None,
        usual_crs: pyproj.CRS | None = None,
    ) -> None:
        self.path, self._columns = path, column_names(fields)
        self._home, stated = pictures or split_layer(path)[0].parent, None
        if is_spreadsheet(path):
            header, rows = read_spreadsheet(path, self._columns["image"], self._home)
        else:
            table = Table(path, only_layer(path, "LineString", "walls"))
            header, rows, stated = table.header, list(table.rows()), table.crs
        names = set(header.names)
        for key in {"image", *(fields or ())} - {"footprint_height"}:
            if not names & set(self._columns[key]):
                raise InputError(
                    f"{path}: it has no field {self._columns[key][0]!r}; name the one to use "
                    f"for the {key}"
                )
        self._coordinates = next((four for four in _COORDINATES if set(four) <= names), ())
        if rows and not (self._coordinates or set(_WKT) & names or any(r.geometry for r in rows)):
            raise InputError(
                f"{path}: it has no lines, and neither the columns x0, y0, x1, y1 nor WKT"
            )
        self._rows, self.notes = list[Row](), list[str]()
        self._take(rows)
        if not self._rows:
            raise InputError(f"{path}: it has no rows")
        self._note_unused(header)
        if header.guess:
            self.notes.append(
                f"{self.path.name} was read as {header.guess}. If its letters come out wrong, save "
                "it as CSV UTF-8."
            )
        chosen = crs or stated or usual_crs
        if chosen is None:
            raise no_crs(path)
        self.crs = map_crs(chosen)
        # GDAL takes GeoJSON that states no CRS for degrees.
        if (
            stated
            and stated.to_2d() != self.crs.to_2d()
            and not (stated.is_geographic and "json" in path.suffix.lower())
        ):
            raise InputError(f"{path}: it states its CRS as {stated.name}, not {self.crs.name}")

    def __iter__(self) -> Iterator[WallRow]:
        for row in self._rows:
            image, wall_id, building_id = (
                row.text(*self._columns[k]) for k in ("image", "wall_id", "building_id")
            )
            path = self._home / image.replace("\\", "/") if image else None
            try:
                line = self._line(row)
                ends = line.coords[0][:2], line.coords[-1][:2]
                base, height = self._base(row, line), row.metres(*self._columns["height"])
                yield WallRow(row.number, path, ends, base, height or None, wall_id, building_id)
            except InputError as error:
                yield WallRow(row.number, path, wall_id=wall_id, problem=str(error))

    def _take(self, rows: list[Row]) -> None:
        """Keep all rows but totals and remarks: those name no file, and have no place or a sum."""
        sums, others = np.zeros((2, 4)), []  # of coordinates: all, and since the last subtotal
        for row in rows:
            ends = np.zeros(4)
            with suppress(InputError):
                ends += [row.figure(name) or 0 for name in self._coordinates] or 0
            placeless = not (row.geometry or row.text(*_WKT, *self._coordinates))
            summed = (
                ends.any() and ((abs(sums - ends) < 1e-6 * abs(ends)) | (ends == 0)).all(1).any()
            )
            image = row.text(*self._columns["image"]) or ""
            if (placeless or summed) and not re.search(r"\.[a-z]\w{1,3}$", image, re.I):
                others.append(str(row.number))
                sums[1] = 0
            else:
                self._rows.append(row)
                sums += ends
        if others:
            self.notes.append(
                f"These rows of {self.path.name} are totals or remarks, and no walls: "
                f"{', '.join(others[:20])}."
            )

    def _note_unused(self, header: Header) -> None:
        """Name the columns of numbers, if a height is missing and so could be among them."""
        names, columns = set(header.names), self._columns
        if "top_height_m" in names or (  # a layer of our own
            names & {*columns["base_height"], *_Z} and names & set(columns["height"])
        ):
            return
        used = {*self._coordinates, *_Z, "id", "fid"}.union(*columns.values())
        unused = [
            field
            for field, name in zip(header.fields, header.names, strict=True)
            if name not in used
            and any(
                re.fullmatch(r"[-+]?[\d.,]+( ?[a-z]+)?", r.text(name) or "") for r in self._rows
            )
        ]
        if unused:
            self.notes.append(
                f"These columns of {self.path.name} were not used: {', '.join(unused)}. If one is "
                "a height, name it as the field for base_height or height."
            )

    def _base(self, row: Row, line: shapely.LineString) -> float | None:
        if "top_height_m" in row.values and "base_height_m" in self._columns["base_height"]:
            return stored_heights(row)[0]
        if (base := row.metres(*self._columns["base_height"])) is not None:
            return base
        unit = height_unit(self.crs)
        heights = [row.metres(name, unit=unit) for name in _Z]
        heights += [point[2] * unit for point in line.coords if line.has_z]
        return min((z for z in heights if z is not None), default=None)

    def _line(self, row: Row) -> shapely.LineString:
        with np.errstate(all="ignore"):  # `length_and_inward` refuses what is not a number
            shape = row.geometry or shapely.from_wkt(row.text(*_WKT), on_invalid="ignore")
        if not shape and self._coordinates:
            x0, y0, x1, y1 = figures = [row.figure(name) for name in self._coordinates]
            shape = None if None in figures else shapely.LineString([(x0, y0), (x1, y1)])
        parts = shapely.get_parts(shape)
        if len(parts) != 1 or parts[0].geom_type != "LineString" or parts[0].is_empty:
            raise row.error("it needs one line along the wall's base")
        line = parts[0]
        if len(line.coords) > 2:
            chord = shapely.LineString([line.coords[0], line.coords[-1]])
            if line.hausdorff_distance(chord) > _MOST_BEND * chord.length:
                raise row.error("its line bends; draw one straight line for each wall")
        try:
            length_and_inward(line.coords[0][:2], line.coords[-1][:2], self.crs)
        except InputError as error:
            raise row.error(error) from error
        return line
