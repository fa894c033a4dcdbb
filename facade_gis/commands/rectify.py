"""A street photo's façades, seen head-on."""

from collections.abc import Sequence
from pathlib import Path

import shapely

from facade_gis.core.arrays import Array
from facade_gis.core.errors import InputError
from facade_gis.core.grid import Grid
from facade_gis.core.progress import Progress, silent
from facade_gis.io.paths import PathLike
from facade_gis.io.raster_reading import read_raster
from facade_gis.io.result import Result, delivered
from facade_gis.io.vectors import read_features
from facade_gis.sources.inputs import about, model_path
from facade_gis.sources.marks import Numbers, rows_of
from facade_gis.sources.photos import STRAIGHT, Photo, Rectified, taken_at
from facade_gis.vision import preview
from facade_gis.vision.rectify.planes import frontal


def rectify(
    photo: PathLike,
    out: PathLike | None = None,
    *,
    corners: Numbers | PathLike | None = None,
    left: Sequence[float] | PathLike | None = None,
    right: Sequence[float] | PathLike | None = None,
    base: Sequence[float] | PathLike | None = None,
    crop: bool = False,
    focal_length: float | None = None,
    model: PathLike | None = None,
    progress: Progress = silent,
) -> Result:
    """Turn a photo's main façade head-on, cropped to its ends and base, as the raster `rectified`.

    The report's `homography` leads from the photo's pixels to the result's. Further façades of a
    corner building are in `parts`. A picture that is head-on already stays as it is, unless
    `crop` or a mark is given.

    `left`, `right` and `base` are pixels on those limits, in place of the ones found. With the
    façade's four `corners`, no lines are needed. Each may also be a vector file that lies on the
    photo. `focal_length` is in millimetres as for 35 mm film, in place of the EXIF tag.
    """
    progress(0, "Reading the photo")
    raster = read_raster(source := Path(photo))
    taken, given = (
        Photo(raster, model_path(model), focal_length),
        {"left": left, "right": right, "base": base},
    )
    marks = {
        name: _pixels(mark, 1, f"the {name} mark is one point: x, y", raster.grid)[0]
        for name, mark in given.items()
        if mark is not None
    }
    if marks and corners is not None:
        raise InputError("give either the four corners or marks, not both")
    progress(0.3, "Finding the façade")
    with about(source):
        if corners is not None:
            facades = [
                taken.between(_pixels(corners, 4, "the corners are four points: x, y", raster.grid))
            ]
        elif frontal(taken.planes, STRAIGHT) and not (marks or crop):
            facades = [taken.unchanged()]
        else:
            facades = taken.facades(marks)
    result, *others = (_as_result(source, facade) for facade in facades)
    result.parts = {str(number): other for number, other in enumerate(others, 2)}
    result.report["facades"] = [
        {"folder": name, **part.report} for name, part in result.parts.items()
    ]
    result.report |= taken_at(raster)
    return delivered("rectify", result, out, progress)


def _as_result(source: Path, facade: Rectified) -> Result:
    return Result(
        (source,), facade.report(), preview.of(facade.raster), {"rectified": facade.raster}
    )


def _pixels(given: Numbers | PathLike, count: int, form: str, grid: Grid) -> Array:
    if isinstance(given, str) or hasattr(given, "__fspath__"):
        shapes = [shape for shape, _ in read_features(Path(str(given)), grid)]
        points = shapely.get_coordinates(shapely.extract_unique_points(shapes))
    else:
        points = rows_of(given, 2 * count if len(given) == 2 * count else 2, form).reshape(-1, 2)
    if len(points) != count:
        raise InputError(f"{form}; {len(points)} were given")
    size = grid.upright_shape[::-1]
    if (abs(points / size - 0.5) > 2).any():
        raise InputError(
            "a point lies far outside the photo, which is {} x {} pixels".format(*size)
        )
    return points
