"""A parsed façade, and its label raster."""

from dataclasses import dataclass

import cv2
import numpy as np

from facade_gis.core.arrays import Bytes
from facade_gis.core.classes import SCORED, Label
from facade_gis.vision.boxes import Box, Detection

_PAINT_ORDER = (Label.SHOP, Label.WINDOW, Label.DOOR, Label.BALCONY)  # the last on top


@dataclass(frozen=True)
class Layout:
    """Rectangles as they are seen, over a raster of what surrounds them, all in cells.

    `regions` holds class bands. A shop in `elements` is a shop storey; `fronts` are its glazing.
    """

    regions: Bytes
    elements: tuple[Detection, ...]
    fronts: tuple[Detection, ...]
    storey: float

    def labels(self, shape: tuple[int, int]) -> Bytes:
        """Paint the label codes of a picture of this shape."""
        codes = np.array(SCORED, np.uint8)[self.regions]
        labels = cv2.resize(codes, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        across, down = shape[1] / codes.shape[1], shape[0] / codes.shape[0]
        for element in sorted(self.elements, key=lambda element: _PAINT_ORDER.index(element.label)):
            box = element.box.scaled(across, down)
            if element.label in (Label.WINDOW, Label.DOOR):
                # Rounding to pixels must not join two neighbours into one.
                rim = labels[Box(box.x0 - 1, box.y0 - 1, box.x1 + 1, box.y1 + 1).cells]
                rim[rim == element.label] = Label.WALL
            labels[box.cells] = element.label
        return labels
