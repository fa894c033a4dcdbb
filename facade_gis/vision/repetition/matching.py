"""How much each place resembles the example: NCC of grey values and of HOG (section 3.3)."""

from typing import NamedTuple

import cv2
import numpy as np

from facade_gis.core.arrays import Array, Bytes, Floats
from facade_gis.vision.repetition.gts import best_blocks

# All choices.
_CONTEXT = 0.15  # of the example's size, on each side
_LEAST_GREY, _LEAST_HOG = 0.5, 0.55  # correlations; the paper has 0.8 for HOG, but ours is dense
_MOST_TEMPLATES = 8  # matches that are averaged with the example
_GREY_SHARE, _KNOWN_SHARE = 0.3, 0.6  # weights: against HOG, and of the network against both
_KNOWN_BEST = 0.8  # a perfect match of likelihoods counts as this correlation
DARK = 12  # grey levels added before a log, against noise in the dark
_HOG_CUTOFF, _HOG_BLUR, _HOG_FLOOR = 0.6, 1.2, 0.02  # a cosine, pixels, and a step of log grey
_VOTE_BLUR, _LEAST_VOTES = 1.5, 0.1  # pixels, and the blurred votes that make a row or column


class Likeness(NamedTuple):
    """Correlations with the example, by the top left corner of a box of its size.

    `appearance` joins the first two, and `combined` adds the network's likelihoods.
    """

    grey: Floats
    hog: Floats
    appearance: Floats
    combined: Floats


def likeness(
    image: Bytes, anchor: tuple[int, int], shape: tuple[int, int], known: Floats | None
) -> Likeness:
    """Match the example, then its average with the best matches, which evens out curtains.

    `known` is the likelihood of the example's class on the same pixels, where there is one.
    """
    down, across = (round(_CONTEXT * side / 2) * 2 for side in shape)
    # Matching is done at half size, with the example on whole pixels there.
    odd_y, odd_x = anchor[0] % 2, anchor[1] % 2

    def halved(plane: Floats) -> Floats:
        plane = cv2.copyMakeBorder(plane, down, down + 2, across, across + 2, cv2.BORDER_REPLICATE)[
            odd_y:, odd_x:
        ]
        rows, columns = len(plane) // 2, plane.shape[1] // 2
        return cv2.resize(
            plane[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA
        )

    # In logs, shade adds a constant.
    logs = np.log(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) + np.float32(DARK))
    planes = halved(logs), halved(_orientations(logs, min(shape)))
    likely = None if known is None else halved(known)
    height, width = shape[0] // 2 + down, shape[1] // 2 + across
    example = np.array([anchor]) // 2

    def template(plane: Floats, places: Array) -> Floats:
        return np.mean([plane[y : y + height, x : x + width] for y, x in places], axis=0)

    def matched(places: Array) -> Likeness:
        grey, hog = (
            cv2.matchTemplate(plane, template(plane, places), cv2.TM_CCOEFF_NORMED)
            for plane in planes
        )
        combined = appearance = _GREY_SHARE * grey + (1 - _GREY_SHARE) * hog
        if likely is not None:
            wanted = template(likely, places)
            mismatch = cv2.matchTemplate(likely, wanted, cv2.TM_SQDIFF) / (
                np.square(wanted).sum() + 1e-3
            )
            combined = appearance + _KNOWN_SHARE * (_KNOWN_BEST - mismatch.clip(0, 1) - appearance)
        return Likeness(grey, hog, appearance, combined)

    best = detections(matched(example), (shape[0] // 2, shape[1] // 2))[:_MOST_TEMPLATES]
    size = (image.shape[1] - shape[1] + 1, len(image) - shape[0] + 1)
    back = np.array([[2.0, 0, odd_x], [0, 2, odd_y]])
    maps = matched(np.vstack([example, best]))
    return Likeness(
        *(
            cv2.warpAffine(m, back, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
            for m in maps
        )
    )


def _orientations(grey: Floats, side: int) -> Floats:
    """Return dense HOG: edge strength in four unsigned directions, pooled and normalised."""
    dx, dy = cv2.Sobel(grey, -1, 1, 0, ksize=1), cv2.Sobel(grey, -1, 0, 1, ksize=1)
    strength = cv2.magnitude(dx, dy) * np.float32(_HOG_CUTOFF)
    along = (dx, (dx + dy) * np.float32(0.707), dy, (dx - dy) * np.float32(0.707))
    pooled = cv2.GaussianBlur(
        cv2.merge([np.maximum(abs(step) - strength, 0) for step in along]), (0, 0), _HOG_BLUR
    )
    return np.sqrt(
        pooled / (cv2.blur(strength, (2 * side + 1,) * 2) + np.float32(_HOG_FLOOR))[..., None]
    )


def detections(found: Likeness, shape: tuple[int, int]) -> Array:
    """Return the (y, x) of NCC peaks that pass the HOG check, best first."""
    combined = found.combined
    peak = combined >= cv2.dilate(combined, np.ones((shape[0] | 1, shape[1] | 1), np.uint8))
    places = np.argwhere(peak & (found.grey > _LEAST_GREY) & (found.hog > _LEAST_HOG))
    return places[np.argsort(-combined[tuple(places.T)], kind="stable")]


def completed(
    places: Array, anchor: tuple[int, int], shape: tuple[int, int], size: tuple[int, ...]
) -> list[Array]:
    """Return the rows and the columns that the detections stand in, so filling their gaps."""
    lines = []
    for along in (0, 1):
        votes = np.bincount(places[:, along], minlength=size[along]).astype(np.float32)
        votes = cv2.GaussianBlur(votes[None], (0, 0), _VOTE_BLUR)[0]
        lines.append(best_blocks(_LEAST_VOTES - votes.astype(float), shape[along], anchor[along]))
    return lines
