"""The floor and the column of each opening, both counted from 0.

Boxes are (n, 4) rows of left, bottom, right and top in the wall's plane, in any unit.
"""

import numpy as np

from facade_gis.core.arrays import Array

# Shares of a storey; all are choices.
_HEAD = 0.5  # the upper part of an opening, whose middle tells its row
_SAME_ROW, _OTHER_FLOOR = 0.15, 0.66
_TALL_GROUND_FLOOR = 0.35  # it is often half as tall again as the others
_LOW_FLOOR = 0.25  # by which a floor may fall short, and still count
_SAME_COLUMN = 1 / 3  # of the narrower opening's width; a choice


def floors_of(boxes: Array, is_entrance: Array, storey: float, ground: float | None) -> Array:
    """Number the rows of openings, counting also the floors that have none.

    `ground` is the height of the wall's foot, if that is known.
    """
    if not len(boxes):
        return np.zeros(0, int)
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    # Lintels line up better than sills. The fullest rows go first, so a stair window joins one.
    heads = boxes[:, 3] - np.minimum(heights, _HEAD * storey) / 2
    weight = (abs(heads[:, None] - heads) < _SAME_ROW * storey) @ (widths * heights)
    rows: list[float] = []
    for head in heads[np.argsort(-weight, kind="stable")].tolist():
        if all(abs(head - row) > _OTHER_FLOOR * storey for row in rows):
            rows.append(head)
    levels = np.sort(rows)
    first = 0 if ground is None else max(0, int((levels[0] - ground) / storey - _TALL_GROUND_FLOOR))
    steps = np.maximum(1, np.floor(np.diff(levels) / storey + _LOW_FLOOR))
    numbers = first + np.concatenate([[0], np.cumsum(steps)]).astype(int)
    floors = numbers[abs(heads[:, None] - levels).argmin(1)]
    # Doors and shops show best where the ground is. A cellar window joins their floor.
    return (floors - np.bincount(floors, is_entrance * widths * heights).argmax()).clip(0)


def columns_of(boxes: Array, in_roof: Array) -> Array:
    """Number the vertical axes. The fullest go first, and a wide opening or a dormer joins one."""
    if not len(boxes):
        return np.zeros(0, int)
    centres, widths = (boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 2] - boxes[:, 0]
    aligned = abs(centres[:, None] - centres) < _SAME_COLUMN * np.minimum.outer(widths, widths)
    axes: list[int] = []
    for index in np.lexsort((widths.round(6), -aligned.sum(1), in_roof)).tolist():
        if in_roof[index] and axes:
            break
        apart = abs(centres[axes] - centres[index]) > np.maximum(widths[axes], widths[index]) / 2
        if apart.all():
            axes.append(index)
    return abs(centres[:, None] - np.sort(centres[axes])).argmin(1)
