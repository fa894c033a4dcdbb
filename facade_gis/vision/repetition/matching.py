"""How much each place looks like the example: NCC of grey values and of HOG (section 3.3)."""

from typing import NamedTuple

import cv2
import numpy as np

from facade_gis.core.arrays import Array, Bytes, Floats
from facade_gis.vision.repetition.gts import best_blocks

_CONTEXT = 0.15  # of the example's size, on each side
_LEAST_GREY, _LEAST_HOG = 0.5, 0.55
_MOST_TEMPLATES = 8
_GREY_SHARE, _KNOWN_SHARE = 0.3, 0.6
_KNOWN_BEST = 0.8  # a perfect match of likelihoods counts as this correlation


class Likeness(NamedTuple):
    """Correlations with the example, by the top left corner of a box of its size.

    `looks` joins the first two, and `both` adds the second opinion.
    """

    grey: Floats
    hog: Floats
    looks: Floats
    both: Floats


def likeness(
    image: Bytes, anchor: tuple[int, int], shape: tuple[int, int], known: Floats | None
) -> Likeness:
    """Match the example, then its average with the best matches, which forgets its curtains.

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

    logs = np.log(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) + np.float32(12))  # shade adds a constant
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
        both = looks = _GREY_SHARE * grey + (1 - _GREY_SHARE) * hog
        if likely is not None:
            wanted = template(likely, places)
            mismatch = cv2.matchTemplate(likely, wanted, cv2.TM_SQDIFF) / (
                np.square(wanted).sum() + 1e-3
            )
            both = looks + _KNOWN_SHARE * (_KNOWN_BEST - mismatch.clip(0, 1) - looks)
        return Likeness(grey, hog, looks, both)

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
    strength = cv2.magnitude(dx, dy) * np.float32(0.6)
    along = (dx, (dx + dy) * np.float32(0.707), dy, (dx - dy) * np.float32(0.707))
    pooled = cv2.GaussianBlur(
        cv2.merge([np.maximum(abs(step) - strength, 0) for step in along]), (0, 0), 1.2
    )
    return np.sqrt(pooled / (cv2.blur(strength, (2 * side + 1,) * 2) + np.float32(0.02))[..., None])


def detections(found: Likeness, shape: tuple[int, int]) -> Array:
    """Return the (y, x) of NCC peaks that pass the HOG check, best first."""
    both = found.both
    peak = both >= cv2.dilate(both, np.ones((shape[0] | 1, shape[1] | 1), np.uint8))
    places = np.argwhere(peak & (found.grey > _LEAST_GREY) & (found.hog > _LEAST_HOG))
    return places[np.argsort(-both[tuple(places.T)], kind="stable")]


def completed(
    places: Array, anchor: tuple[int, int], shape: tuple[int, int], size: tuple[int, ...]
) -> list[Array]:
    """Return the rows and the columns that the detections stand in, so filling their gaps."""
    lines = []
    for along in (0, 1):
        votes = np.bincount(places[:, along], minlength=size[along]).astype(np.float32)
        votes = cv2.GaussianBlur(votes[None], (0, 0), 1.5)[0]
        lines.append(best_blocks(0.1 - votes.astype(float), shape[along], anchor[along]))
    return lines
