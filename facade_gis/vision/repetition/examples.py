"""Example boxes from a click, or chosen automatically."""

import cv2
import numpy as np

from facade_gis.core.arrays import Bytes
from facade_gis.core.classes import DOOR, WINDOW
from facade_gis.core.errors import InputError
from facade_gis.vision.boxes import Box, component_boxes, overlaps, stacked
from facade_gis.vision.repetition.extraction import Example
from facade_gis.vision.repetition.network_prior import NetworkPrior
from facade_gis.vision.scores import resized, zoomed

# All choices.
_MARGIN, _NEARLY = 0.06, 0.65  # shares: of a box's size, and of a patch that it nearly fills
_SIDE = 500  # pixels at which patches are looked for
_MOST_KINDS, _LEAST_COUNT, _MOST_BOXES = 3, 3, 2000  # counts
_SAME_SIZE = 0.2  # the difference of two sides' logs
_WALL_BLUR = 0.4  # share of the picture's side
_LEAST_CONTRAST, _OTSU_SHARE = 12, 0.7  # grey levels, and a share of Otsu's threshold
_LEAST_PATCH, _PATCHES_PER_PICTURE = 50, 6  # pixels of the smallest; how many of the largest fit
_LEAST_FILL = 0.4  # share of a patch's box


def example_at(image: Bytes, x: float, y: float, prior: NetworkPrior) -> Box:
    """Return a box around the opening, or else the patch unlike the wall, that a click is on."""

    def under_click(boxes: list[Box]) -> list[Box]:
        return [box for box in boxes if box.contains(x, y)]

    patches = _patches(image)
    hit = under_click(prior.boxes(WINDOW) + prior.boxes(DOOR)) or under_click(patches)
    if not hit:
        raise InputError(
            "nothing stands out from the wall at the click; draw a box around the element"
        )
    return _loose(min(hit, key=lambda box: box.area), patches, image)


def main_examples(image: Bytes, prior: NetworkPrior) -> list[Example]:
    """Return a typical one of each size of window, or with no windows, of patch."""
    name, boxes = "window", [box for box in prior.boxes(WINDOW) if not prior.hides(box)]
    patches = _patches(image)
    if len(boxes) < _LEAST_COUNT:
        name, boxes = "element", patches
    boxes = sorted(boxes, key=lambda box: -box.area)[:_MOST_BOXES]
    sizes = np.log([(box.width, box.height) for box in boxes]).reshape(-1, 2)
    alike, free = abs(sizes[:, None] - sizes).max(2) < _SAME_SIZE, np.ones(len(boxes), bool)
    examples: list[Example] = []
    while (
        len(examples) < _MOST_KINDS
        and (common := free & (alike[:, free].sum(1) >= _LEAST_COUNT)).any()
    ):
        kind = np.flatnonzero(
            alike[((alike[:, free] @ np.exp(sizes[free].sum(1))) * common).argmax()] & free
        )
        typical = kind[abs(sizes[kind] - np.median(sizes[kind], axis=0)).sum(1).argmin()]
        examples.append(Example(_loose(boxes[typical], patches, image), name))
        free[kind] = False
    return examples


def _patches(image: Bytes) -> list[Box]:
    """Return the boxes of compact parts whose colour is not that of the wall around them."""
    zoom = min(1, _SIDE / np.sqrt(image.shape[0] * image.shape[1]))
    small = resized(image, zoomed(image.shape, zoom))
    wall = cv2.medianBlur(small, min(255, round(_WALL_BLUR * np.sqrt(small.size / 3)) | 1))
    difference = cv2.absdiff(cv2.GaussianBlur(small, (0, 0), 1), wall).max(2)
    otsu = cv2.threshold(difference, 0, 255, cv2.THRESH_OTSU)[0]
    level = max(_LEAST_CONTRAST, _OTSU_SHARE * otsu)
    unlike = (difference > level).view(np.uint8)
    for operation in (cv2.MORPH_CLOSE, cv2.MORPH_OPEN):
        unlike = cv2.morphologyEx(unlike, operation, np.ones((5, 5), np.uint8))
    down, across = np.divide(image.shape[:2], unlike.shape).tolist()
    compact = (
        box
        for box in component_boxes(unlike > 0)
        if _LEAST_PATCH < box.area < unlike.size / _PATCHES_PER_PICTURE
        and box.mean(unlike) > _LEAST_FILL
    )
    return [box.scaled(across, down) for box in compact]


def _loose(box: Box, patches: list[Box], image: Bytes) -> Box:
    """Add a margin, and the rest of a patch that the box nearly fills."""
    shared = overlaps(stacked([box]), stacked(patches))[0].clip(0).prod(1)
    for patch, area in zip(patches, shared, strict=True):
        if area > _NEARLY * max(box.area, patch.area):
            box = Box(*np.minimum(box, patch)[:2].tolist(), *np.maximum(box, patch)[2:].tolist())
            break
    return box.grown(_MARGIN).clipped(image.shape)
