"""The façade's vertical mirror axis, after Loy and Eklundh."""

from dataclasses import dataclass

import numpy as np

from facade_gis.core.arrays import Floats
from facade_gis.core.classes import DOOR, WINDOW
from facade_gis.vision.boxes import Box, best_run
from facade_gis.vision.regularity.features import PEAK_RADIUS, Features, peaks
from facade_gis.vision.scores import Scores

_CANDIDATES = 10  # axes; from the paper, section 3.1
# The rest are choices.
_LEAST_STRENGTH = 0.75  # a share, as `Symmetry.strength`
_LEAST_SHARE = 0.6  # of the façade's visible openings, that a global symmetry takes in
_LEAST_MIRRORED = 0.25  # square storeys of opening seen on both sides: about two pairs of windows
_LEAST_SPAN, _AXIS_MARGIN = 0.5, 0.3  # storeys; near the axis, a window mirrors itself
_CELL_BONUS = 1e-3  # agreement for each cell, so that the extent grows over wall and hidden cells


@dataclass(frozen=True)
class Symmetry:
    """An axis at x = `axis` cells. `strength` is the share of seen openings that it mirrors."""

    axis: float
    extent: Box
    strength: float

    def mirrored(self, box: Box) -> Box:
        return Box(2 * self.axis - box.x1, box.y0, 2 * self.axis - box.x0, box.y1)


def find_symmetry(features: Features, scores: Scores) -> Symmetry | None:
    """Return the widest of the ten strongest axes that the visible openings confirm, if any."""
    first, second, likeness = features.matches(0, mirrored=True)
    apart = abs(first[:, 0] - second[:, 0]) > _LEAST_SPAN * scores.storey
    first, doubled = first[apart], (first[:, 0] + second[:, 0])[apart]
    visible = (scores.hidden < 0.5).astype(np.float32)
    openings = (scores.classes[WINDOW] + scores.classes[DOOR]) * visible

    found = []
    for axis in peaks(doubled / 2, likeness[apart], _CANDIDATES).tolist():
        voters = first[abs(doubled / 2 - axis) <= PEAK_RADIUS, 1]
        rows = slice(int(voters.min()), int(voters.max()) + 1)
        if symmetry := _verified(round(2 * axis), rows, openings, visible, scores.storey):
            found.append(symmetry)
    return max(found, key=lambda s: s.extent.width * s.strength, default=None)


def _verified(
    doubled: int, rows: slice, openings: Floats, visible: Floats, storey: float
) -> Symmetry | None:
    """Grow the voters' extent while the two sides agree. What is hidden cannot disagree."""
    left, right = doubled // 2, (doubled + 1) // 2
    reach = min(left, openings.shape[1] - right)
    if (
        reach < _LEAST_SPAN * storey
        or openings[:, left - reach : right + reach].sum() < _LEAST_SHARE * openings.sum()
    ):
        return None

    def sides(plane: Floats) -> tuple[Floats, Floats]:
        return plane[:, left - reach : left][:, ::-1], plane[:, right : right + reach]

    both_seen = np.multiply(*sides(visible))
    shared, either = np.minimum(*sides(openings)), np.maximum(*sides(openings)) * both_seen
    agreement = 2 * shared - either + _CELL_BONUS
    width = int(agreement[rows].sum(0).cumsum().argmax()) + 1
    top, bottom = best_run(agreement[:, :width].sum(1))

    inside = np.s_[top:bottom, :width]
    extent = Box(left - width, top, right + width, bottom)
    strength = 2 * shared[inside].sum() / (shared[inside].sum() + either[inside].sum() + 1e-6)
    mirrored_area = shared[top:bottom, round(_AXIS_MARGIN * storey) : width].sum() / storey**2
    share = openings[extent.cells].sum() / (openings.sum() + 1e-6)
    if strength < _LEAST_STRENGTH or mirrored_area < _LEAST_MIRRORED or share < _LEAST_SHARE:
        return None
    return Symmetry(doubled / 2, extent, float(strength))
