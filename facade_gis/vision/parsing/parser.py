"""The order of the parse: floors, then doors and shops, then roof, sky and chimneys."""

from dataclasses import replace
from functools import reduce

import numpy as np

from facade_gis.core.arrays import Array, Bytes, Floats
from facade_gis.core.classes import BALCONY, DOOR, SHOP, WINDOW, Label
from facade_gis.vision.boxes import Box, Detection, alignments, overlaps, stacked
from facade_gis.vision.parsing.layout import Layout
from facade_gis.vision.parsing.regions import find_regions
from facade_gis.vision.parsing.rows import border_costs, find_rows
from facade_gis.vision.scores import OPENING, Scores

# All numbers here are choices.
# The least width and height in storeys, and the least mean likelihood, of each kind of element.
_LEAST = {
    Label.WINDOW: (0.07, 0.09, 0.75),
    Label.BALCONY: (0.15, 0.07, 0.5),
    Label.DOOR: (0.2, 0.4, 0.6),
    Label.SHOP: (0.25, 0.3, 0.5),
}
_IN_LINE = 0.8, 0.5  # overlap over union, across for a column and down for a row
_ROUNDING = 0.01  # share of a window's size; soft scores round its corners, drawing its sides in
_TALLEST_WINDOW, _TALLEST_DOOR, _TALLEST_SHOP, _TALLEST_FRONT = 0.9, 1.5, 2, 1.5  # storeys
_FULL_WINDOW = 0.35  # storeys; a lower one may be a cellar's, and lie below a door
_STRIP_HEIGHT, _STRIP_SLOPE = 1.1, 3  # storeys, and more for each storey from the picture's side
_JOIN_GAP, _JOIN_SHARE = 0.3, 0.6  # cells across, and a share of the window's height


def parse_scores(scores: Scores, grey: Bytes) -> Layout:
    """Find the rectangles and bands that best explain the scores (the paper's section 3.3).

    `grey` is the picture on the scores' grid, for the edge terms.
    """
    classes, storey, borders = scores.classes, scores.storey, border_costs(grey)
    gains = {
        band: classes[band] - _best_other(classes, band) for band in (WINDOW, DOOR, BALCONY, SHOP)
    }

    def occluded(element: Detection) -> bool:
        """Hidden elements score lower, so they are kept for `with_inferred` to decide."""
        return element.confidence > 0.5 and element.box.mean(scores.hidden) > 0.5

    def elements(label: Label, boxes: list[Box], likelihood: Floats) -> list[Detection]:
        width, height, least = _LEAST[label]
        large = (
            box for box in boxes if box.width >= width * storey and box.height >= height * storey
        )
        found = [Detection(label, box, box.mean(likelihood)) for box in large]
        sure = stacked([element.box for element in found if element.confidence >= least])
        return [e for e in found if e.confidence >= least or occluded(e) or _in_grid(e, sure)]

    def boxes_in(gain: Floats, tallest: float) -> list[Box]:
        return find_rows(gain, None, borders, storey, tallest)[0]

    # Doubt over what kind of opening a box is must not count as doubt that it is one.
    hole = _against_best_other(classes, WINDOW, DOOR)
    window_boxes, balcony_boxes = find_rows(
        gains[WINDOW], gains[BALCONY], borders, storey, _TALLEST_WINDOW
    )
    windows = elements(Label.WINDOW, [b for b in window_boxes if not _cut_off(b, scores)], hole)
    windows = [replace(w, box=w.box.grown(_ROUNDING).clipped(scores.shape)) for w in windows]
    balconies = elements(Label.BALCONY, balcony_boxes, _against_best_other(classes, BALCONY))
    doors = elements(Label.DOOR, boxes_in(gains[DOOR], _TALLEST_DOOR), hole)
    shop_boxes = boxes_in(gains[SHOP], _TALLEST_SHOP)
    shops = elements(Label.SHOP, shop_boxes, _against_best_other(classes, SHOP))

    windows, doors = _one_kind_each(windows, doors)

    # Doors and shops are on the ground: a door over a window is a French window.
    tall = stacked([window.box for window in windows if window.box.height > _FULL_WINDOW * storey])
    windows += [replace(door, label=Label.WINDOW) for door in doors if _upstairs(door.box, tall)]
    doors, shops = ([e for e in kind if not _upstairs(e.box, tall)] for kind in (doors, shops))

    glazed = np.zeros(scores.shape, np.float32)
    for shop in shops:
        glazed[shop.box.cells] = scores.bands[OPENING][shop.box.cells]
    for other in windows + doors:
        glazed[other.box.cells] = 0
    fronts = elements(Label.SHOP, boxes_in(2 * glazed - 1, _TALLEST_FRONT), glazed)
    return Layout(
        find_regions(scores), (*windows, *balconies, *doors, *shops), tuple(fronts), storey
    )


def _in_grid(element: Detection, sure: Array) -> bool:
    """A likely window needs less proof where sure ones share both its row and its column."""
    if element.label != Label.WINDOW or element.confidence <= 0.5:
        return False
    return bool((alignments(stacked([element.box]), sure)[0] > _IN_LINE).any(0).all())


def _cut_off(box: Box, scores: Scores) -> bool:
    """Tell a strip of the neighbour or of an alley, at the picture's side, from a window."""
    to_side = min(box.x0, scores.shape[1] - box.x1)
    tallest = _STRIP_HEIGHT * scores.storey + _STRIP_SLOPE * to_side
    return to_side < scores.storey / 2 and box.height > tallest


def _one_kind_each(
    windows: list[Detection], doors: list[Detection]
) -> tuple[list[Detection], list[Detection]]:
    """A door and a window with no wall between them are one opening, of the larger's kind."""
    shared = overlaps(stacked([w.box for w in windows]), stacked([d.box for d in doors]))
    kept = dict(enumerate(windows)), dict(enumerate(doors))
    for w, d in np.argwhere(shared[..., 0] > -_JOIN_GAP).tolist():
        if w in kept[0] and d in kept[1] and shared[w, d, 1] > _JOIN_SHARE * windows[w].box.height:
            window, door = kept[0].pop(w), kept[1].pop(d)
            kind, index, larger = (
                (0, w, window) if window.box.area > door.box.area else (1, d, door)
            )
            joined = larger.box._replace(
                x0=min(window.box.x0, door.box.x0), x1=max(window.box.x1, door.box.x1)
            )
            kept[kind][index] = replace(larger, box=joined)
    return list(kept[0].values()), list(kept[1].values())


def _upstairs(box: Box, windows: Array) -> bool:
    x0, y0, x1, _ = windows.T
    return bool(((y0 > box.y1) & (x0 < box.centre[0]) & (box.centre[0] < x1)).any())


def _best_other(classes: Floats, *bands: int) -> Floats:
    return reduce(np.maximum, (plane for band, plane in enumerate(classes) if band not in bands))


def _against_best_other(classes: Floats, *bands: int) -> Floats:
    """Return a chance that does not fall when a model spreads its doubt over many classes."""
    own = sum(classes[band] for band in bands)
    return own / (own + _best_other(classes, *bands) + 1e-6)
