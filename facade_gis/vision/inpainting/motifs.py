"""One clean patch from several partly hidden views of it (equations 6 to 8)."""

import numpy as np
from numba import njit

from facade_gis.core.arrays import Array, Floats, Mask

_HIDDEN_COST = 4  # squared tolerances that a hidden pixel counts as; a choice


def motif(
    views: Floats, seen: Mask, tolerance: float, preferred: int | None = None
) -> tuple[Floats, Array]:
    """Merge (views, bands, rows, columns), of which the first is the best and `seen` is visible.

    The view closest to the median is taken, or else the `preferred` one, so that nothing is seen
    double. Where it is hidden, or further than `tolerance` from the median, the median is taken.
    Also returns which view stands for each pixel, or -1 where none shows it.
    """
    views = views.copy()
    for view, visible in zip(views[1:], seen[1:], strict=True):
        if (both := visible & seen[0]).any():
            view += ((views[0] - view) * both).sum((1, 2), keepdims=True) / both.sum()
    median = _median(views, seen)
    distance = np.square(views - median).mean(1)
    if preferred is None:
        preferred = int(np.where(seen, distance, _HIDDEN_COST * tolerance**2).sum((1, 2)).argmin())
    inlier = seen[preferred] & (distance[preferred] <= tolerance**2)
    origin = np.where(seen[preferred], preferred, np.where(seen.any(0), seen.argmax(0), -1))
    return np.where(inlier, views[preferred], median), origin


@njit(cache=True)
def _median(views: Floats, seen: Mask) -> Floats:
    """The median of the visible views at each pixel, or 0 where there is none."""
    median, ordered = np.zeros_like(views[0]), np.empty(len(views), np.float32)
    for band, y, x in np.ndindex(median.shape):
        count = 0
        for view in range(len(views)):
            if seen[view, y, x]:
                value, place = views[view, band, y, x], count
                while place and ordered[place - 1] > value:
                    ordered[place], place = ordered[place - 1], place - 1
                ordered[place], count = value, count + 1
        if count:
            median[band, y, x] = (ordered[count // 2] + ordered[(count - 1) // 2]) / 2
    return median
