"""Put a picture on its wall."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyproj
from affine import Affine

from facade_gis.city.plans import footprints_in
from facade_gis.commands.features import wall_report
from facade_gis.core.crs import LOCAL, Point, map_crs
from facade_gis.core.errors import InputError
from facade_gis.core.grid import Grid
from facade_gis.core.progress import Progress, silent
from facade_gis.core.rasters import Raster
from facade_gis.core.wall import Wall, measure
from facade_gis.io.folders import folder_for
from facade_gis.io.footprints import Plan
from facade_gis.io.paths import PathLike
from facade_gis.io.raster_reading import read_raster
from facade_gis.io.result import Result, delivered
from facade_gis.sources.inputs import about, model_path
from facade_gis.sources.photos import Photo, Rectified, taken_at
from facade_gis.vision import preview

_SAME, _ALIKE = 0.03, 0.12  # shares by which a picture's height may differ from its wall's
_STOREYS = 2.2, 5.2  # metres
_RECTIFIED = "rectified.tif"  # as all results of `rectify` are called


def place(
    image: PathLike,
    out: PathLike | None = None,
    *,
    line: Sequence[float] | None = None,
    footprints: PathLike | None = None,
    at: Sequence[float] | None = None,
    crs: str | int | None = None,
    model_crs: str | int | None = None,
    width: float | None = None,
    height: float | None = None,
    base_height: float | None = None,
    top_height: float | None = None,
    crop: bool = False,
    wall_id: str | None = None,
    building_id: str | None = None,
    model: PathLike | None = None,
    progress: Progress = silent,
) -> Result:
    """Georeference a picture of a wall, as the raster `placed`.

    The wall is a `line`: x0, y0, x1, y1 in `crs` (east or longitude first), from left to right as
    seen from outside. Or it is the side of `footprints` nearest to the point `at`. Footprints also
    turn a line the right way round, and may be a city model, which knows the base height too;
    `model_crs` is for one that names no CRS, or a wrong one. With only a `width` or `height`, the
    result is in metres but has no place on the map.

    An oblique photo is rectified and cropped to its façade first. A head-on picture is cropped if
    it goes on past both ends of its façade, if it does not fit the wall's `height`, or if `crop` is
    on. Otherwise its edges are taken for the wall's ends and base. Heights are in metres. A picture
    is stretched only to a `top_height`; if it disagrees with `height`, the report has `doubts`.
    """
    ends, system, plan, ground = _base_line(line, footprints, at, crs, model_crs)
    if ends is None and width is None and height is None:
        raise InputError(
            "give the wall's base line, a footprint and a point, or its width or height"
        )
    if ends and width is not None:
        raise InputError("give either the wall's place or its width, not both")
    if not all(size is None or size > 0 for size in (width, height)):
        raise InputError("the wall's width and height must be above 0")
    length = measure(*ends, system)[0] if ends else width
    progress(0, "Reading the picture")
    raster = read_raster(source := Path(image))
    progress(0.2, "Finding the façade")
    photo = Photo(raster, model_path(model))
    facade = photo.unchanged()
    misfit = length and height and top_height is None and not _fits(facade, length, height, _ALIKE)
    with about(source):
        if crop or photo.is_oblique or (misfit and photo.planes):
            facade = photo.facades(width=length)[0]
        elif top_height is None and not _is_framed(source, raster, length, height) and photo.planes:
            found = photo.facades(width=length)[0]
            # A line along a whole terrace would make giants of one house's storeys.
            if not {"left", "right"} & set(found.unseen) and _storey(found, length) < _STOREYS[1]:
                facade = found
            else:
                facade = replace(facade, storey=found.storey)
        report, (rows, columns) = facade.report(), facade.raster.shape
        if length is None:
            if "top" in facade.unseen:
                raise InputError("the top of its wall is not in view, so give the width instead")
            length = (height or 0) * columns / (rows - (facade.eaves or 0))

    if footprints is not None and plan is None:
        report["doubts"].append(
            "No footprint lies along its line, so left and right are unchecked."
        )
    shown = length * rows / columns
    if top_height is None and height and not _fits(facade, length, height, _ALIKE):
        report["doubts"].append(
            f"At {length:.1f} m wide, the façade in the picture is {shown:.1f} m high, but the "
            f"wall is {height:g} m. It was not stretched; check its ends and base."
        )
    elif not _STOREYS[0] < (storey := _storey(facade, length)) < _STOREYS[1]:
        report["doubts"].append(
            f"At {length:.1f} m wide, its storeys would be {storey:.1f} m high; check its ends."
        )
    elif height and facade.aspect_from == "picture" and abs(shown / height - 1) < _SAME:
        shown = height  # the difference is the rounding to pixels
    base_height = ground if base_height is None else float(base_height)
    left, right = ends or ((0, 0), (length, 0))
    wall = Wall(
        left,
        right,
        system,
        base_height,
        float((base_height or 0) + shown if top_height is None else top_height),
        wall_id or _name(source, out),
        building_id or (plan.building_id if plan else None),
    )
    placed = on_wall(facade.raster, wall)
    report |= (
        taken_at(raster)
        | wall_report(wall)
        | {"pixel_size_m": [round(length / columns, 5), round(wall.height / rows, 5)]}
    )
    return delivered(
        "place", Result((source,), report, preview.of(placed), {"placed": placed}), out, progress
    )


def _name(source: Path, out: PathLike | None) -> str:
    is_rectified = source.name == _RECTIFIED
    return (is_rectified and source.absolute().parent.name) or folder_for(source, out).name


def _is_framed(source: Path, raster: Raster, length: float | None, height: float | None) -> bool:
    """Tell whether someone has already made a head-on picture's edges those of its wall."""
    if raster.grid.crs or source.name == _RECTIFIED:
        return True
    if height is None or raster.camera.focal_lengths:  # a camera's frame matches only by chance
        return False
    return length is None or abs(length * raster.shape[0] / raster.shape[1] / height - 1) < _SAME


def on_wall(raster: Raster, wall: Wall) -> Raster:
    """Give a head-on picture the grid on which it spans a wall."""
    rows, columns = raster.shape
    to_wall = Affine(wall.length / columns, 0, 0, 0, -wall.height / rows, wall.height)
    return replace(
        raster,
        grid=Grid(raster.shape, wall.to_map @ to_wall, wall.crs, wall),
    )


def _storey(facade: Rectified, length: float | None) -> float:
    """Return a storey's height in metres on a wall this long, or a usual one if that is unknown."""
    return facade.storey * length / facade.raster.shape[1] if facade.storey and length else 3


def _fits(facade: Rectified, length: float, height: float, slack: float) -> bool:
    """A wall's height may be given to its eaves or to its ridge, and a photo may cut it off."""
    rows, columns = facade.raster.shape
    eaves, ridge = (length / columns * (rows - row) for row in (facade.eaves or 0, 0))
    return eaves * (1 - slack) <= height and (
        "top" in facade.unseen or height <= ridge * (1 + slack)
    )


def _base_line(
    line: Sequence[float] | None,
    footprints: PathLike | None,
    at: Sequence[float] | None,
    crs: str | int | None,
    model_crs: str | int | None,
) -> tuple[tuple[Point, Point] | None, pyproj.CRS, Plan | None, float | None]:
    """Return the wall's left and right ends, their CRS, its footprint, and its base height."""
    if line is not None and len(line) != 4:
        raise InputError("the base line needs four numbers: x0, y0, x1, y1")
    if at is not None and (len(at) != 2 or footprints is None or line is not None):
        raise InputError(
            "a point is two numbers, and picks a side of the footprints in place of a line"
        )
    system = None if crs is None else map_crs(crs)
    ends = (
        None
        if line is None
        else ((float(line[0]), float(line[1])), (float(line[2]), float(line[3])))
    )
    if footprints is None:
        if ends and system is None:
            raise InputError("the base line needs a CRS, such as EPSG:28992")
        return ends, system if ends and system else LOCAL, None, None
    if ends:
        buildings = footprints_in(Path(footprints), system, ends, model_crs)
        ends, plan = buildings.faced(ends)
    elif at is not None:
        buildings = footprints_in(
            Path(footprints), system, [point := (float(at[0]), float(at[1]))], model_crs
        )
        ends, plan = buildings.side_at(point)
    else:
        raise InputError("footprints need a point beside the wall, or a line")
    return ends, buildings.crs, plan, buildings.base_height(plan, ends)
