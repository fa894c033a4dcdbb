"""The order of the parse: floors, then doors and shops, then roof, sky and chimneys."""

from dataclasses import replace

import numpy as np

from facade_gis.arrays import Array, Bytes, Floats
from facade_gis.classes import BALCONY, DOOR, SHOP, WINDOW, Label
from facade_gis.methods.boxes import Box, Element, stacked
from facade_gis.methods.parsing.layout import Layout
from facade_gis.methods.parsing.regions import find_regions
from facade_gis.methods.parsing.rows import border_costs, find_rows
from facade_gis.methods.scores import OPENING, Scores

# The least width and height in storeys, and the least mean likelihood, of each kind of element.
_LEAST = {
    Label.WINDOW: (0.07, 0.09, 0.62),
    Label.BALCONY: (0.15, 0.07, 0.5),
    Label.DOOR: (0.17, 0.35, 0.6),
    Label.SHOP: (0.25, 0.3, 0.5),
}


def parse_scores(scores: Scores, grey: Bytes) -> Layout:
    """Find the rectangles and bands that best explain the scores (the paper's section 3.3).

    `grey` is the picture on the scores' grid, for the edge terms.
    """
    classes, storey, borders = scores.classes, scores.storey, border_costs(grey)
    gains = _gains(classes)

    def elements(label: Label, boxes: list[Box], likelihood: Floats) -> list[Element]:
        width, height, least = _LEAST[label]
        large = (
            box for box in boxes if box.width >= width * storey and box.height >= height * storey
        )
        found = (Element(label, box, box.mean(likelihood)) for box in large)
        return [element for element in found if element.confidence >= least]

    # Doubt over what kind of opening a box is must not count as doubt that it is one.
    hole = classes[WINDOW] + classes[DOOR]
    window_boxes, balcony_boxes = find_rows(gains[WINDOW], gains[BALCONY], borders, storey, 0.9)
    windows = elements(Label.WINDOW, [b for b in window_boxes if not _cut_off(b, scores)], hole)
    balconies = elements(Label.BALCONY, balcony_boxes, classes[BALCONY])
    doors = elements(
        Label.DOOR, find_rows(gains[DOOR], None, borders, storey, 1.5)[0], hole + classes[SHOP] / 2
    )
    shops = elements(Label.SHOP, find_rows(gains[SHOP], None, borders, storey, 2)[0], classes[SHOP])

    # Doors and shops are on the ground: a door over a window is a French window.
    tall = stacked([window.box for window in windows if window.box.height > 0.35 * storey])
    windows += [replace(door, label=Label.WINDOW) for door in doors if _upstairs(door.box, tall)]
    doors, shops = ([e for e in kind if not _upstairs(e.box, tall)] for kind in (doors, shops))

    glazed = np.zeros(scores.shape, np.float32)
    for shop in shops:
        glazed[shop.box.cells] = scores.bands[OPENING][shop.box.cells]
    for other in windows + doors:
        glazed[other.box.cells] = 0
    fronts = elements(Label.SHOP, find_rows(2 * glazed - 1, None, borders, storey, 1.5)[0], glazed)
    return Layout(
        find_regions(scores), (*windows, *balconies, *doors, *shops), tuple(fronts), storey
    )


def _cut_off(box: Box, scores: Scores) -> bool:
    """Tell a strip of the neighbour or of an alley, at the picture's side, from a window."""
    at_side = box.x0 < 1 or box.x1 > scores.shape[1] - 1
    return at_side and box.height > 1.1 * scores.storey


def _upstairs(box: Box, windows: Array) -> bool:
    x0, y0, x1, _ = windows.T
    return bool(((y0 > box.y1) & (x0 < box.centre[0]) & (box.centre[0] < x1)).any())


def _gains(classes: Floats) -> dict[int, Floats]:
    """Return each element's likelihood less that of the best other class."""
    bands = (WINDOW, DOOR, BALCONY, SHOP)
    rest = np.maximum.reduce([plane for band, plane in enumerate(classes) if band not in bands])
    return {
        band: classes[band]
        - np.maximum.reduce([rest, *(classes[other] for other in bands if other != band)])
        for band in bands
    }
