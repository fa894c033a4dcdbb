"""Rasters that a user brings along with a picture: masks, labels and class scores."""

from dataclasses import replace

import numpy as np

from facade_gis.core.arrays import Array, Bytes, Mask
from facade_gis.core.classes import SCORED, Label
from facade_gis.core.errors import InputError, about
from facade_gis.core.rasters import Raster
from facade_gis.io.paths import files_among
from facade_gis.io.result import Result
from facade_gis.io.vectors import is_vector, read_covered
from facade_gis.sources.pictures import Picture, raster_of, source_of
from facade_gis.vision.scores import BANDS, Scores, from_labels, from_likelihoods, resized

_SUM_TOLERANCE = 0.05  # by which chances may miss a sum of 1, 100 or 255; a choice


def read_scores(picture: Raster, scores: Picture | None, labels: Picture | None) -> Scores | None:
    """Read another model's scores or labels, if either is given."""
    if scores is not None and labels is not None:
        raise InputError("give either class scores or labels, not both")
    if (given := labels if scores is None else scores) is None:
        return None
    other = read_companion(given, picture, "labels" if scores is None else "scores")
    with about(source_of(given)):
        found = from_labels(codes(other)) if scores is None else _likelihoods(other)
    return found.within(picture.valid)


def read_companion(given: Picture, picture: Raster, name: str = "labels") -> Raster:
    """Read a raster that covers the same ground as a picture, at any resolution.

    `name` is the raster to take from a result.
    """
    other, path = raster_of(given, (name,)), source_of(given) or "the array"
    is_stored = bool(files_among(given))  # an array is as one looks at it
    turned = is_stored and picture.grid.orientation != 1 and other.grid.orientation == 1
    if turned and _same_proportions(other.shape, picture.grid.shape):
        if _same_proportions(other.shape, picture.shape):
            raise InputError(
                f"{path}: the picture has an EXIF rotation, and this could lie on it either "
                "way up; save the picture upright first"
            )
        # It lies on the picture as that is stored, which is how QGIS shows it.
        grid = replace(other.grid, orientation=picture.grid.orientation)
        valid = None if other.valid is None else np.ascontiguousarray(grid.upright(other.valid))
        return replace(other, bands=grid.upright(other.bands), grid=grid, valid=valid)
    if not _same_proportions(other.shape, picture.shape):
        raise InputError(
            f"{path}: its {other.shape[1]} x {other.shape[0]} pixels do not match "
            f"the picture's {picture.shape[1]} x {picture.shape[0]}"
        )
    return other


def read_mask(given: Picture, picture: Raster) -> Mask:
    """Return the picture's pixels that polygons cover, or on which another raster is not zero."""
    for path in filter(is_vector, files_among(given)):
        return read_covered(path, picture.grid)
    other = read_companion(given, picture, "occlusion")
    other = other if isinstance(given, Result) else other.in_colour()
    marked = (other.bands != 0).any(0)
    if other.valid is not None:  # black strokes on a clear layer are a mask too
        marked &= other.valid
        marked = marked if marked.any() or other.nodata is not None else other.valid
    return resized(marked * np.uint8(255), picture.shape) > 127


def _same_proportions(first: tuple[int, int], second: tuple[int, int]) -> bool:
    return abs(first[0] * second[1] - first[1] * second[0]) <= max(*first, *second)


def codes(raster: Raster) -> Bytes:
    """Return a label raster's class codes, with 0 where it has no data."""
    if len(raster.bands) != 1:
        raise InputError(
            f"a label raster has one band of class codes, but this has {len(raster.bands)}"
        )
    values = raster.bands[0] if raster.valid is None else np.where(raster.valid, raster.bands[0], 0)
    wrong = (values < 0) | (values >= len(Label)) | (values != values // 1)
    if wrong.any():
        raise InputError(
            f"class codes run from 0 to {len(Label) - 1}, but it holds {values[wrong][0]}"
        )
    return np.ascontiguousarray(values, np.uint8)


def _likelihoods(raster: Raster) -> Scores:
    """Take bands by their names, else by their order; values may be chances, bytes or logits."""
    names = tuple((name or "").strip().lower() for name in raster.names)
    if not {"wall", "window"} <= set(names):
        if not len(SCORED) - 1 <= len(names) <= len(BANDS):
            raise InputError(
                f"class scores need bands named or ordered {', '.join(BANDS[: len(SCORED)])}"
            )
        names = BANDS[: len(names)]
    values: Array = np.nan_to_num(raster.bands.astype(np.float32), posinf=0, neginf=0)
    if raster.valid is not None:
        values *= raster.valid
    classes = [index for index, name in enumerate(names) if name in BANDS[: len(SCORED)]]
    whole = values[classes].sum(0).max()
    chances = (
        any(abs(whole / full - 1) < _SUM_TOLERANCE for full in (1, 100, 255)) or values.max() <= 1
    )
    if values.min() < 0 or (raster.bands.dtype.kind == "f" and not chances):
        odds = np.exp(values[classes] - values[classes].max(0))
        values = 0.5 + 0.5 * np.tanh(values / 2)
        values[classes] = odds / odds.sum(0)
    else:
        values /= max(1e-6, whole)
    return from_likelihoods(dict(zip(names, values, strict=True))).within(raster.valid)
