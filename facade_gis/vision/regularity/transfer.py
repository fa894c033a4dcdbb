"""Carry likelihoods from what is visible to what is hidden (section 3.2)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from facade_gis.core.arrays import Floats
from facade_gis.core.classes import BALCONY, WALL, WINDOW
from facade_gis.vision.regularity.lattices import Lattice, cut, median_cell
from facade_gis.vision.regularity.symmetry import Symmetry
from facade_gis.vision.scores import Scores

#: The median cell's weight in visible cells: lambda in equation 2, where it is 0.3.
_BLEND = 0.15
#: The weight of a mirrored or median cell in hidden ones. The paper's is 1, because its classifier
#: knows nothing there; ours often sees a window through the leaves.
_FILL = 0.45
# Doors, shops and roofs do not repeat as windows do, so only these trade likelihood.
_TRADED = [WALL, WINDOW, BALCONY]


def regularised(scores: Scores, symmetry: Symmetry | None, lattices: Sequence[Lattice]) -> Scores:
    """Mirror likelihoods into hidden cells, then draw each lattice's cells to their median."""
    bands, hidden = scores.bands.copy(), scores.hidden
    traded, unknown = bands[_TRADED], hidden.copy()
    fill = _FILL if scores.sees_through else 1
    if symmetry:
        rows, columns = symmetry.extent.cells
        filled = hidden[rows, columns] * (1 - hidden[rows, columns][:, ::-1])
        _blend(traded[:, rows, columns], traded[:, rows, columns][..., ::-1].copy(), fill * filled)
        unknown[rows, columns] -= filled
    weight = _BLEND + (fill - _BLEND) * unknown
    for lattice in lattices:
        _draw_to_median(traded, hidden, weight, lattice)
    bands[_TRADED] = traded
    return replace(scores, bands=bands)


def _draw_to_median(traded: Floats, hidden: Floats, weight: Floats, lattice: Lattice) -> None:
    boxes = [box for _, _, box in lattice.cells()]
    clearest = sorted(boxes, key=lambda box: box.mean(hidden))[:15]
    sources = [box for box in clearest if box.mean(hidden) < 0.3] or clearest[:1]
    median = [
        median_cell([cut(plane, box.centre, lattice.size) for box in sources]) for plane in traded
    ]
    for box in boxes:
        rows, columns = box.cells
        target = traded[:, rows, columns]
        _, height, width = target.shape
        centre = (columns.start + width / 2 - box.x0, rows.start + height / 2 - box.y0)
        _blend(
            target,
            np.array([cut(plane, centre, (width, height)) for plane in median]),
            weight[rows, columns],
        )


def _blend(target: Floats, source: Floats, weight: Floats) -> None:
    """Move likelihoods towards the source's, as far as both cells are of the traded classes."""
    target += weight * (source * target.sum(0) - target * source.sum(0))
