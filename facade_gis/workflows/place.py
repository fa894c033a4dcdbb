"""Put a picture on its wall."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyproj
from affine import Affine
from pyproj.exceptions import CRSError
from rasterio.crs import CRS

from facade_gis.errors import InputError
from facade_gis.geo.grid import Grid
from facade_gis.geo.raster_reading import read_raster
from facade_gis.geo.wall import Wall, measure
from facade_gis.workflows import preview
from facade_gis.workflows.features import wall_report
from facade_gis.workflows.result import PathLike, Progress, Result, delivered, folder_for, silent


def place(
    image: PathLike,
    out: PathLike | None = None,
    *,
    line: Sequence[float],
    crs: str | int,
    base_height: float = 0,
    top_height: float | None = None,
    wall_id: str | None = None,
    building_id: str | None = None,
    progress: Progress = silent,
) -> Result:
    """Georeference a rectified picture that spans a wall from end to end, as the raster `placed`.

    `line` is x0, y0, x1, y1 in `crs` (east or longitude first): the wall's base under the
    picture's left and right edges. The heights, in metres, are those of its bottom and top edges;
    the top follows from the picture's proportions unless given. No pixel is resampled.
    """
    if len(line) != 4:
        raise InputError("the base line needs four numbers: x0, y0, x1, y1")
    left, right, system = (
        (float(line[0]), float(line[1])),
        (float(line[2]), float(line[3])),
        _map_crs(crs),
    )
    length = measure(left, right, system)[0]
    progress(0, "Reading the picture")
    raster = read_raster(source := Path(image))
    rows, columns = raster.shape
    top = base_height + length * rows / columns if top_height is None else top_height
    wall = Wall(
        left,
        right,
        system,
        float(base_height),
        float(top),
        wall_id or folder_for(source, out).name,
        building_id,
    )
    to_wall = Affine(length / columns, 0, 0, 0, -wall.height / rows, wall.height)
    grid = Grid(raster.shape, wall.to_map @ to_wall, CRS.from_wkt(system.to_wkt()), wall)
    report = wall_report(wall) | {"pixel_size_m": [round(to_wall.a, 5), round(-to_wall.e, 5)]}
    placed = replace(raster.in_colour(), grid=grid)
    return delivered(
        Result((source,), report, preview.small(raster.rgb()), {"placed": placed}), out, progress
    )


def _map_crs(name: str | int) -> pyproj.CRS:
    try:
        crs = pyproj.CRS.from_user_input(name)
    except CRSError as error:
        raise InputError(f"{name!r} is not a known CRS; give one such as EPSG:28992") from error
    if not (crs.is_projected or crs.is_geographic or crs.is_engineering):
        raise InputError(f"{crs.name} is not a CRS for maps; give a projected or geographic one")
    return crs
