"""A layout from a finished label raster, with no parsing."""

from dataclasses import replace

import numpy as np

from facade_gis.core.arrays import Bytes, Mask
from facade_gis.core.classes import BACKGROUND, ROOF, SCORED, WALL, Label
from facade_gis.core.errors import InputError
from facade_gis.vision.boxes import Box, Detection, component_boxes, storey_height
from facade_gis.vision.parsing import Layout

# All choices.
MAX_ELEMENTS = 10_000  # of one class
_LEAST_PIXELS, _RING = 3, 3  # pixels: an element's side, and the rim that tells a dormer
_RING_PARTS = 3  # a dormer has roof in over one part in this many of that rim
_LEAST_FRONT, _SHOP_STOREY_HEIGHT, _SHOP_STOREY_WIDTH = 0.3, 0.9, 0.6  # storeys


def trace(labels: Bytes, hidden: Mask | None = None) -> Layout:
    """Give each connected window, door, balcony and shop its bounding box.

    An element's confidence is the share of the box that it fills. A shop is taken as one glazed
    front unless it has the size of a whole storey, whose glazing labels cannot tell.
    """

    def elements(label: Label) -> list[Detection]:
        mask = labels == label
        boxes = [
            box for box in component_boxes(mask) if min(box.width, box.height) >= _LEAST_PIXELS
        ]
        if len(boxes) > MAX_ELEMENTS:
            raise InputError(
                f"it has {len(boxes)} separate {label.name.lower()}s, over the limit of "
                f"{MAX_ELEMENTS}"
            )
        return [
            Detection(label, box, box.mean(mask), hidden is not None and box.mean(hidden) > 0.5)
            for box in boxes
        ]

    windows, shops, blind = elements(Label.WINDOW), elements(Label.SHOP), labels == Label.BLIND
    windows = [replace(window, box=_under_blind(window.box, blind)) for window in windows]
    storey = storey_height([window.box for window in windows]) if windows else len(labels) / 2
    fronts = [
        s
        for s in shops
        if s.box.height > _LEAST_FRONT * storey and not is_shop_storey(s.box, storey)
    ]

    band_of = np.full(len(Label), WALL, np.uint8)
    for label in (Label.ROOF, Label.SKY, Label.CHIMNEY, Label.BACKGROUND):
        band_of[label] = SCORED.index(label)
    band_of[Label.VOID] = BACKGROUND
    regions = band_of[labels]
    for window in windows:
        box = window.box
        ring = Box(box.x0 - _RING, box.y0 - _RING, box.x1 + _RING, box.y1 + _RING)
        if (regions[ring.cells] == ROOF).sum() > (ring.area - box.area) / _RING_PARTS:
            regions[box.cells] = ROOF
    found = (*windows, *elements(Label.DOOR), *elements(Label.BALCONY), *shops)
    return Layout(regions, found, tuple(fronts), storey)


def is_shop_storey(box: Box, storey: float) -> bool:
    return box.height > _SHOP_STOREY_HEIGHT * storey and box.width > _SHOP_STOREY_WIDTH * storey


def _under_blind(box: Box, blind: Mask) -> Box:
    """A blind right above a window is lowered over the same opening."""
    rows, columns = box.cells
    covered = blind[: rows.start, columns].mean(1)[::-1] > 0.5
    return box._replace(y0=box.y0 - int(np.append(covered, False).argmin()))
