"""The network's scores as a prior. GTS also works without them, and on unknown classes."""

from dataclasses import dataclass

import cv2
import numpy as np

from facade_gis.core.arrays import Bytes, Floats
from facade_gis.core.classes import BALCONY, DOOR, WALL, WINDOW
from facade_gis.vision.boxes import Box, component_boxes
from facade_gis.vision.parsing.regions import find_regions
from facade_gis.vision.scores import Scores

# All choices.
_SAMPLES, _MOST_BOXES = 100, 16  # along a box's side, and boxes that are pooled
_REACH, _PULL = 0.2, 0.5  # shares: of a box that is searched around it, and of the way a side moves
_LEAST_MARGIN = 0.02  # a margin narrower than this share of the box is left as the user drew it
_RECOGNISED = 0.45  # a mean likelihood
_LEAST_SIDE, _LEAST_SPAN = 0.1, 0.4  # storeys, and a share of the samples


@dataclass(frozen=True)
class NetworkPrior:
    """Scores, or None, for a picture of this (rows, columns) shape. Boxes are in its pixels."""

    scores: Scores | None
    shape: tuple[int, int]

    def recognise(self, box: Box) -> Floats | None:
        """Return the likelihoods of the class that fills this box, if one does."""
        if self.scores is None:
            return None
        planes = (self.scores.classes[band] for band in (WINDOW, DOOR, BALCONY))
        return next((plane for plane in planes if self._cells(box).mean(plane) > _RECOGNISED), None)

    def boxes(self, band: int) -> list[Box]:
        if self.scores is None:
            return []
        down, across = np.divide(self.shape, self.scores.shape).tolist()
        found = component_boxes(self.scores.classes[band] > 0.5)
        return [
            box.scaled(across, down)
            for box in found
            if min(box.width, box.height) > _LEAST_SIDE * self.scores.storey
        ]

    def regions(self) -> Bytes:
        """Return where wall, roof and sky are; with no scores, all is wall."""
        if self.scores is None:
            return np.full(self.shape, WALL, np.uint8)
        return cv2.resize(
            find_regions(self.scores), self.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT
        )

    def hides(self, box: Box) -> bool:
        return self.scores is not None and self._cells(box).mean(self.scores.hidden) > 0.5

    def tightened(self, known: Floats, boxes: list[Box]) -> Box:
        """Return the part of equal boxes that the element fills, in fractions of one."""
        pooled = np.median([self._sampled(known, box) for box in boxes[:_MOST_BOXES]], axis=0)
        edges = []
        for profile in (pooled.max(0), pooled.max(1)):
            inside = np.flatnonzero(profile >= profile.max() / 2)
            margins = np.array([inside[0], _SAMPLES - 1 - inside[-1]]) / _SAMPLES
            edges.append(margins * (margins / _LEAST_MARGIN - 1).clip(0, 1))
        (left, right), (top, bottom) = edges
        return Box(left, top, 1 - right, 1 - bottom)

    def fitted(self, known: Floats, box: Box) -> Box:
        """Move each side towards where this one element ends: upper floors are often lower."""
        around = box.grown(_REACH)
        likely, middle = self._sampled(known, around), slice(_SAMPLES // 3, -_SAMPLES // 3)
        sides = np.array(box, float)
        for axis, profile in enumerate((likely[middle].mean(0), likely[:, middle].mean(1))):
            gaps = np.flatnonzero(profile < 0.5)
            before, after = gaps[gaps < _SAMPLES // 2], gaps[gaps >= _SAMPLES // 2]
            if len(before) and len(after) and after[0] - before[-1] > _LEAST_SPAN * _SAMPLES:
                ends = np.array([before[-1] + 1, after[0]]) / _SAMPLES
                ends = around[axis] + ends * (around[axis + 2] - around[axis])
                sides[axis::2] += _PULL * (ends - sides[axis::2])
        return Box(*sides.round(1).tolist())

    def _cells(self, box: Box) -> Box:
        down, across = np.divide((self.scores or self).shape, self.shape).tolist()
        return box.scaled(across, down)

    def _sampled(self, plane: Floats, box: Box) -> Floats:
        return self._cells(box).sampled(plane, _SAMPLES, _SAMPLES)
