"""A picture with its class scores: the shipped network's, or those that the user brings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from facade_gis.core.arrays import Array, Bytes, Mask
from facade_gis.core.classes import SCORED, Label
from facade_gis.core.errors import InputError
from facade_gis.core.progress import Progress
from facade_gis.core.rasters import Raster
from facade_gis.io.paths import PathLike
from facade_gis.io.raster_reading import read_raster
from facade_gis.io.vectors import is_vector, read_covered
from facade_gis.vision.classify import classify
from facade_gis.vision.runtime import session
from facade_gis.vision.scores import (
    BANDS,
    STOREY_METRES,
    Scores,
    from_labels,
    from_likelihoods,
    resized,
)


@dataclass(frozen=True)
class Scored:
    inputs: tuple[Path, ...]
    raster: Raster
    scores: Scores

    @property
    def grey(self) -> Bytes:
        """The picture on the scores' grid."""
        return resized(cv2.cvtColor(self.raster.rgb, cv2.COLOR_RGB2GRAY), self.scores.shape)


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Name the file in errors from the methods, which know of no files."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def model_path(model: PathLike | None) -> Path | None:
    """Check a user's model file before any long work starts."""
    if model is None:
        return None
    session(Path(model))
    return Path(model)


def read_scored(image: PathLike, model: PathLike | None, progress: Progress) -> Scored:
    progress(0, "Reading the picture")
    raster = read_raster(Path(image))
    progress(0.15, "Finding walls, windows and trees")
    return score(Path(image), raster, model_path(model))


def score(
    path: Path, raster: Raster, model: Path | None, *, image: Bytes | None = None, detail: float = 1
) -> Scored:
    """Run the network on a raster, or on an `image` in its stead, from the scale that it states."""
    pixel, shown = raster.grid.to_wall, raster.rgb if image is None else image
    aspect, storey = (pixel.a / -pixel.e, STOREY_METRES / -pixel.e) if pixel else (1, None)
    with about(path):
        scores = classify(
            shown, valid=raster.valid, aspect=aspect, storey=storey, detail=detail, model=model
        )
    return Scored((path,), raster, scores)


def read_other_scores(
    path: Path, raster: Raster, scores: PathLike | None, labels: PathLike | None
) -> Scored:
    if scores is not None and labels is not None:
        raise InputError("give either class scores or labels, not both")
    other = read_companion(given := Path(scores or labels or ""), raster)
    with about(given):
        found = _likelihoods(other) if labels is None else from_labels(codes(other))
    return Scored((path, given), raster, found.within(raster.valid))


def read_companion(path: Path, picture: Raster) -> Raster:
    """Read a raster that covers the same ground as a picture, at any resolution."""
    other = read_raster(path)
    turned = picture.grid.orientation != 1 and other.grid.orientation == 1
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


def read_mask(path: Path, picture: Raster) -> Mask:
    """Return the picture's pixels that polygons cover, or on which another raster is not zero."""
    if is_vector(path):
        return read_covered(path, picture.grid)
    other = read_companion(path, picture).in_colour()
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
    chances = any(abs(whole / full - 1) < 0.05 for full in (1, 100, 255)) or values.max() <= 1
    if values.min() < 0 or (raster.bands.dtype.kind == "f" and not chances):
        odds = np.exp(values[classes] - values[classes].max(0))
        values = 0.5 + 0.5 * np.tanh(values / 2)
        values[classes] = odds / odds.sum(0)
    else:
        values /= max(1e-6, whole)
    return from_likelihoods(dict(zip(names, values, strict=True))).within(raster.valid)
