"""What to fill, when the user has given no mask."""

import cv2
import numpy as np

from facade_gis.core.arrays import Mask
from facade_gis.vision.scores import Scores, resized

_FRINGE = 0.13  # storeys; a choice
_LIKELY, _SURE = 0.4, 0.8  # likelihoods of being hidden, for hysteresis; choices


def detected_holes(scores: Scores, shape: tuple[int, int]) -> Mask:
    """Return all that hides the building, with a rim: one stray leaf would tint the whole fill."""
    likely = (scores.hidden > _LIKELY).view(np.uint8)
    parts = cv2.connectedComponents(likely)[1]
    sure = np.isin(parts, np.unique(parts[scores.hidden > _SURE]))
    distance = cv2.distanceTransform((~sure).view(np.uint8), cv2.DIST_L2, 3)
    return resized((distance < _FRINGE * scores.storey) * np.uint8(255), shape) > 127
