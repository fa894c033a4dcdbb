"""The picture that lets a user judge a result at a glance."""

import cv2
import numpy as np

from facade_gis.core.arrays import Bytes, Mask
from facade_gis.core.classes import COLOURS, INFERRED, Label
from facade_gis.core.rasters import Raster
from facade_gis.vision.boxes import Box, Outline, outline_of
from facade_gis.vision.openings import Survey
from facade_gis.vision.scores import resized, zoomed

_LONGEST = 1600
_PALETTE = np.array([COLOURS[label] for label in Label], np.uint8)


def small(image: Bytes) -> Bytes:
    zoom = min(1, _LONGEST / max(image.shape[:2]))
    return resized(image, zoomed(image.shape, zoom))


def of(raster: Raster) -> Bytes:
    """Return a small copy of a picture, white where it has no data."""
    return _whitened(small(raster.rgb), raster.valid)


def _whitened(canvas: Bytes, valid: Mask | None) -> Bytes:
    if valid is None:
        return canvas
    shown = cv2.resize(valid.view(np.uint8), canvas.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return cv2.copyTo(canvas, shown, np.full_like(canvas, 255))


def coloured(labels: Bytes, shape: tuple[int, ...]) -> Bytes:
    return _PALETTE.take(
        cv2.resize(labels, shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT), axis=0
    )


def tinted(raster: Raster, labels: Bytes, strength: float = 0.3) -> Bytes:
    canvas = small(raster.rgb)
    mixed = cv2.addWeighted(canvas, 1 - strength, coloured(labels, canvas.shape), strength, 0)
    return _whitened(mixed, raster.valid)


def outline(
    canvas: Bytes,
    box: Box,
    shape: tuple[int, int],
    colour: tuple[int, ...],
    width: int = 2,
    form: Outline | None = None,
) -> None:
    """Draw a box, or a form inside it, that was measured on a grid of this shape."""
    corners = outline_of(box.scaled(canvas.shape[1] / shape[1], canvas.shape[0] / shape[0]), form)
    cv2.polylines(canvas, [np.rint(corners - 0.5).astype(np.int32)], True, colour, width)


def with_openings(canvas: Bytes, survey: Survey, shape: tuple[int, int]) -> Bytes:
    for balcony in survey.balconies:
        outline(canvas, balcony.box, shape, COLOURS[Label.BALCONY], 1)
    for opening in survey.openings:
        outline(
            canvas,
            opening.box,
            shape,
            INFERRED if opening.inferred else COLOURS[opening.label or Label.BALCONY],
            2,
            opening.outline,
        )
    return canvas
