"""The picture that lets a user judge a result at a glance."""

import cv2
import numpy as np
import shapely
from affine import Affine

from facade_gis.core.arrays import Array, Bytes, Mask
from facade_gis.core.classes import COLOURS, INFERRED, Label
from facade_gis.core.facade import Facade
from facade_gis.core.layers import transformed
from facade_gis.core.rasters import Raster
from facade_gis.vision.boxes import Box, outline_of
from facade_gis.vision.scores import resized, zoomed

_LONGEST = 1600  # pixels; enough for a screen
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


def outline(canvas: Bytes, box: Box, shape: tuple[int, int], colour: tuple[int, ...]) -> None:
    """Draw a box that was measured on a grid of this shape."""
    _draw(canvas, outline_of(box), shape, colour, 2)


def draw_facade(
    canvas: Bytes, facade: Facade, to_pixels: Affine | Array, shape: tuple[int, int]
) -> None:
    """Outline the elements. `to_pixels` leads from their plane to a picture of this shape."""
    pens = [(balcony, COLOURS[Label.BALCONY], 1) for balcony in facade.balconies]
    for opening in facade.openings:
        colour = INFERRED if opening.inferred else COLOURS[opening.label or Label.BALCONY]
        pens.append((opening, colour, 2))
    outlines = transformed([element.outline for element, *_ in pens], to_pixels)
    for polygon, (_, colour, width) in zip(outlines, pens, strict=True):
        _draw(canvas, shapely.get_coordinates(polygon), shape, colour, width)


def _draw(
    canvas: Bytes, corners: Array, shape: tuple[int, int], colour: tuple[int, ...], width: int
) -> None:
    scaled = corners * np.divide(canvas.shape[1::-1], shape[::-1])
    cv2.polylines(canvas, [np.rint(scaled - 0.5).astype(np.int32)], True, colour, width)
