"""How well boxes agree."""

import numpy as np

from facade_gis.core.arrays import Array
from facade_gis.vision.boxes import overlaps


def ious(first: Array, second: Array) -> Array:
    """Return the (n, m) intersections over unions of (n, 4) and (m, 4) boxes."""
    shared = overlaps(first, second).clip(0).prod(-1)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(1) for boxes in (first, second)]
    return shared / (areas[0][:, None] + areas[1] - shared)


def matches(true: Array, found: Array, least: float) -> Array:
    """Return which found boxes match a true one each, at this IoU."""
    iou, hit = ious(true, found), np.zeros(len(found), bool)
    while iou.size and iou.max() >= least:
        row, column = np.unravel_index(iou.argmax(), iou.shape)
        hit[column], iou[row], iou[:, column] = True, 0, 0
    return hit
