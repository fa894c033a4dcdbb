"""Sky, chimneys, roof and wall: bands that lie in this order from the top of every column."""

import numpy as np
from numba import njit

from facade_gis.core.arrays import Array, Bytes, Floats
from facade_gis.core.classes import (
    BACKGROUND,
    BALCONY,
    CHIMNEY,
    DOOR,
    ROOF,
    SHOP,
    SKY,
    WALL,
    WINDOW,
)
from facade_gis.vision.scores import Scores

# For each cell that a line rises or falls, where a certain cell gains 1; choices.
_BEND_COST, _RIDGE_BEND_COST = 0.6, 0.1
_SKY_BEND_COST = _BEND_COST / 3
_CERTAIN = 0.9  # a likelihood; a choice


def find_regions(scores: Scores) -> Bytes:
    """Return the band of each cell's class, leaving out the elements that lie on top.

    The paper searches straight lines across the whole picture. Here each line is the best path
    across the columns, so a straight one is still the cheapest but a gable can be followed.
    """
    classes = scores.classes
    solid = classes[WALL] + classes[SHOP] + classes[DOOR]
    roofing = classes[ROOF] + classes[CHIMNEY]
    outside = classes[SKY] + classes[BACKGROUND]
    rows = np.arange(scores.shape[0])[:, None]

    skyline = best_line(2 * outside - 1, np.zeros(scores.shape[1], np.int64), _SKY_BEND_COST)
    eaves = best_line(np.where(rows < skyline, 0, roofing - solid), skyline, _BEND_COST)
    ridge = best_line(
        np.where((rows < skyline) | (rows >= eaves), 0, 2 * classes[CHIMNEY] - roofing),
        skyline,
        _RIDGE_BEND_COST,
    )

    regions = np.full(scores.shape, WALL, np.uint8)
    regions[(rows < eaves) | (classes[ROOF] > _CERTAIN)] = ROOF
    regions[(rows < np.minimum(ridge, eaves)) & (classes[CHIMNEY] > classes[ROOF])] = CHIMNEY
    elements = classes[WINDOW] + classes[BALCONY]
    clear = ((rows < skyline) & (outside > 1 - _CERTAIN)) | (outside > solid + roofing + elements)
    regions[clear] = np.where(classes[SKY] > classes[BACKGROUND], SKY, BACKGROUND)[clear]
    return regions


@njit(cache=True)
def best_line(gain: Floats, highest: Array, bend_cost: float) -> Array:
    """Return for each column the row, `highest` or below, that maximises the gain above it."""
    rows, columns = gain.shape
    came_from = np.empty((columns, rows + 1), np.int32)
    best = np.zeros(rows + 1)
    for x in range(columns):
        source = came_from[x]
        source[:] = np.arange(rows + 1)
        for y in range(1, rows + 1):
            if best[y - 1] - bend_cost > best[y]:
                best[y], source[y] = best[y - 1] - bend_cost, source[y - 1]
        for y in range(rows - 1, -1, -1):
            if best[y + 1] - bend_cost > best[y]:
                best[y], source[y] = best[y + 1] - bend_cost, source[y + 1]
        above = 0.0
        for y in range(rows):
            above += gain[y, x]
            best[y + 1] += above
        best[: highest[x]] = -np.inf

    line = np.empty(columns, np.int64)
    line[-1] = best.argmax()
    for x in range(columns - 1, 0, -1):
        line[x - 1] = came_from[x, line[x]]
    return line
