"""Which hidden elements the visible façade supports, and how sure each one is."""

from dataclasses import replace

import numpy as np

from facade_gis.core.arrays import Array, Floats
from facade_gis.core.classes import Label
from facade_gis.vision.boxes import Box, Detection, alignments, stacked
from facade_gis.vision.parsing import Layout
from facade_gis.vision.regularity import Symmetry

# A logistic fit of "is real" to `evidence`, on validation façades under pasted trees.
_WEIGHTS, _BIAS = np.array([2.12, 0.36, 0.38, 0.72, 1.56]), -3.93
# The rest are choices.
_LEAST_CONFIDENCE, _MOST_CHANCE = 0.6, 0.995  # probabilities
_LEAST_SUPPORT = 0.4  # overlap over union
_SAME_LINE = 0.12  # storeys


def with_inferred(layout: Layout, hidden: Floats, symmetry: Symmetry | None) -> Layout:
    """Mark each element that is mostly hidden, and drop it unless visible ones support it."""
    everything = layout.elements + layout.fronts
    seen = [element for element in everything if element.box.mean(hidden) <= 0.5]

    def supported(elements: tuple[Detection, ...]) -> tuple[Detection, ...]:
        kept = []
        for element in elements:
            if element.box.mean(hidden) <= 0.5:
                kept.append(element)
                continue
            features = evidence(element, seen, hidden, symmetry)
            confidence = float(1 / (1 + np.exp(-_BIAS - _WEIGHTS @ features)))
            if features[1:4].any() and confidence >= _LEAST_CONFIDENCE:
                box = _in_line(element, seen, layout.storey)
                kept.append(replace(element, box=box, confidence=confidence, inferred=True))
        return tuple(kept)

    return replace(layout, elements=supported(layout.elements), fronts=supported(layout.fronts))


def _in_line(element: Detection, seen: list[Detection], storey: float) -> Box:
    """Move a hidden element's sides halfway to those of the visible ones in its column and row."""
    box, others = np.array(element.box), stacked([e.box for e in seen if e.label == element.label])
    for axis in (0, 1):
        alike = (abs(others - box)[:, axis::2] < _SAME_LINE * storey).all(1)
        if alike.any():
            box[axis::2] = (box[axis::2] + np.median(others[alike, axis::2], axis=0)) / 2
    return Box(*box.tolist())


def evidence(
    element: Detection, seen: list[Detection], hidden: Floats, symmetry: Symmetry | None
) -> Array:
    """Return the scores' log-odds, the support of row, column and mirror, and the hidden share."""
    own = element.label in (Label.WINDOW, Label.BALCONY)  # a door or shop seldom has a twin
    others = stacked([other.box for other in seen if other.label == element.label or not own])
    boxes = stacked([element.box, symmetry.mirrored(element.box) if symmetry else element.box])
    fit = alignments(boxes, others)
    column, row = fit[0].max(0, initial=0)
    mirror = fit[1].prod(1).max(initial=0) if symmetry else 0
    support = np.array([row, column, mirror])
    chance = min(element.confidence, _MOST_CHANCE)
    return np.array(
        [
            np.log(chance / (1 - chance)),
            *np.where(support > _LEAST_SUPPORT, support, 0),
            element.box.mean(hidden),
        ]
    )
