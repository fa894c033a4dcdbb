"""What to fill, and how to show the network a hole that the user drew."""

import cv2
import numpy as np

from facade_gis.arrays import Bytes, Mask
from facade_gis.drawing.textures import clouds
from facade_gis.drawing.trees import SUMMER
from facade_gis.methods.scores import Scores, resized, zoomed

_FRINGE = 0.13  # storeys


def detected_holes(scores: Scores, shape: tuple[int, int]) -> Mask:
    """Return all that hides the building, with a rim: one stray leaf would tint the whole fill."""
    likely = (scores.hidden > 0.4).view(np.uint8)
    parts = cv2.connectedComponents(likely)[1]
    sure = np.isin(parts, np.unique(parts[scores.hidden > 0.8]))
    distance = cv2.distanceTransform((~sure).view(np.uint8), cv2.DIST_L2, 3)
    return resized((distance < _FRINGE * scores.storey) * np.uint8(255), shape) > 127


def overgrown(image: Bytes, hole: Mask) -> Bytes:
    """Paint leaves over a hole, since leaves are what the network knows how to see behind."""
    zoom = min(1, 700 / max(hole.shape))
    shape = zoomed(hole.shape, zoom)
    rng = np.random.default_rng(0)
    light = 1 + 0.35 * clouds(rng, shape, 4) + 0.2 * clouds(rng, shape, 30)
    leaves = cv2.merge([cv2.convertScaleAbs(light, alpha=level) for level in SUMMER])
    return np.asarray(cv2.copyTo(resized(leaves, hole.shape), hole.view(np.uint8), image.copy()))
