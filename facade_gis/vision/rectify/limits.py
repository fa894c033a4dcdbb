"""Where one façade ends within its plane, which it shares with its neighbours."""

import math
from dataclasses import dataclass, replace
from itertools import combinations

import cv2
import numpy as np

from facade_gis.core.arrays import Array, Bytes, Mask
from facade_gis.core.classes import BACKGROUND, CHIMNEY, ROOF, SHOP, SKY
from facade_gis.vision.boxes import Box
from facade_gis.vision.rectify.camera import mapped
from facade_gis.vision.scores import Scores

_END = 0.15  # an end that scores this much, over the façade's height, is as likely as not
_STEEP, _CERTAIN, _MOST_ENDS = 3, 0.98, 24
_STOREY_METRES, _STOREY_SPREAD = 3.3, 0.16
_DOUBT = 0.1  # storeys by which the network misses an end
_STRONG, _SHARP = 40, 4


@dataclass(frozen=True)
class Limits:
    """A façade from its roof to its base, the row of its eaves, and a storey's height.

    `unseen` names those of left, right, base and top that the picture cuts off or hides.
    """

    box: Box
    eaves: float
    unseen: tuple[str, ...] = ()
    storey: float | None = None

    def moved(self, transform: Array) -> "Limits":
        """Return the limits after a scaling and shift, given as a 3 x 3 matrix."""
        points = np.array([self.box[:2], self.box[2:], (0, self.eaves)])
        (x0, y0), (x1, y1), (_, eaves) = mapped(transform, points).tolist()
        return Limits(
            Box(x0, y0, x1, y1), eaves, self.unseen, self.storey and self.storey * transform[1, 1]
        )


def find_limits(
    scores: Scores,
    valid: Mask,
    interest: Array,
    corners: list[tuple[float, float]],
    width: float | None = None,
) -> tuple[Limits, float] | None:
    """Return the likeliest façade that holds much of `interest`, in cells, and how much that is.

    Each of `corners` is a range of columns within which the wall turns away. A known `width`, in
    metres, tells about how many storeys wide the façade must be.
    """
    wall, storey = scores.classes[: SHOP + 1].sum(0), scores.storey
    height = wall.sum(0)
    present = height > max(0.4 * storey, 0.15 * np.percentile(height, 95))
    # A false end cuts windows off, so with no width to check it by it needs more proof.
    ends = _ends(scores, wall, _END if width else 1.5 * _END)
    gaps = np.flatnonzero(np.diff(present, prepend=False, append=False)).tolist()
    for first, last in [*corners, *zip(gaps, gaps, strict=True)]:
        near = [end for end in ends if first - storey / 3 < end < last + storey / 3]
        ends[max(near, key=ends.__getitem__, default=(first + last) / 2)] = _CERTAIN
    worth = np.concatenate([[0], np.cumsum((wall * interest).sum(0))])

    spans = []
    for left, right in combinations(sorted(ends), 2):
        share = worth[round(right)] - worth[round(left)]
        if (
            share > 0
            and right - left > 0.7 * storey
            and present[round(left) : round(right)].mean() > 0.5
        ):
            odds = (
                ends[left] * ends[right] * math.prod(1 - ends[e] for e in ends if left < e < right)
            )
            misfit = math.log(width * storey / (right - left) / _STOREY_METRES) if width else 0
            spans.append(
                (odds * share / (1 + (misfit / _STOREY_SPREAD) ** 2 / 4) ** 2.5, share, left, right)
            )
    if not spans:
        return None
    _, score, left, right = max(spans)

    columns = slice(round(left), round(right))
    rows, seen = scores.classes[..., columns].mean(2), valid[:, columns].mean(1)
    solid, roof = rows[: SHOP + 1].sum(0), rows[ROOF] + rows[CHIMNEY]
    # Cells without data are background too, but say nothing of the ground.
    ground = (rows[BACKGROUND] + rows[SKY] - (1 - seen)).clip(0)
    middle = int(np.argmax(np.cumsum(solid) > solid.sum() / 2))
    base = middle + _border((solid - ground)[middle:])
    eaves = middle - _border((solid - roof - ground)[:middle][::-1])
    top = middle - _border((solid + roof - 0.15 * seen)[:middle][::-1])

    reach = max(2, round(storey / 8))
    beyond = {
        "left": _beside(valid, wall, round(left) - reach, round(left) + reach),
        "right": _beside(valid, wall, round(right) + reach - 1, round(right) - reach),
        "base": ground[round(base) :][: 2 * reach].sum() > 0.1 * reach,
        "top": (ground + roof)[: round(eaves)][-2 * reach :].sum() > 0.1 * reach,
    }
    unseen = tuple(name for name, shown in beyond.items() if not shown)
    return Limits(Box(left, min(top, eaves), right, base), eaves, unseen, storey), score


def sharpened(limits: Limits, image: Bytes) -> Limits:
    """Move the ends and base onto the nearest long edges. All is in pixels of a head-on picture."""
    box = limits.box
    rows, columns = box._replace(y0=(limits.eaves + box.y0) / 2).clipped(image.shape).cells

    def edge(name: str, strip: Bytes, near: float, doubt: float) -> float:
        if name in limits.unseen:
            return near
        first = max(0, int(near - 3 * doubt) - 1)
        part = strip[:, first : int(near + 3 * doubt) + 2].astype(np.float32)
        if part.shape[1] < 4 or not len(part):
            return near
        # A faint edge all along counts for more than a strong one here and there.
        steps = np.sqrt(np.minimum(np.abs(np.diff(part, axis=1)).max(2), _STRONG)).mean(0)
        places = first + 1 + np.arange(len(steps))
        weight = steps**_SHARP * np.exp(-0.5 * ((places - near) / doubt) ** 2) + 1e-9
        around = abs(places - places[weight.argmax()]) <= 1
        return float(np.average(places[around], weights=weight[around]))

    doubt = max(1, _DOUBT * (limits.storey or 0))
    left, right = (
        edge("left", image[rows], box.x0, doubt),
        edge("right", image[rows], box.x1, doubt),
    )
    base = edge("base", image[:, columns].swapaxes(0, 1), box.y1, 1.5 * doubt)
    return (
        replace(limits, box=Box(left, box.y0, right, base))
        if left < right and box.y0 < base
        else limits
    )


def _ends(scores: Scores, wall: Array, even: float) -> dict[float, float]:
    """Return the columns where a façade may end, and the chance of each."""
    if scores.ends is None:
        return {}
    reach = max(1, round(scores.storey / 6))
    near = cv2.dilate(wall, np.ones((1, 2 * reach + 1), np.uint8))
    profile, strength = (
        (plane * near).sum(0) / (near.sum(0) + scores.storey / 2)
        for plane in (scores.ends, cv2.dilate(scores.ends, np.ones((1, 3), np.uint8)))
    )
    found: dict[float, float] = {}
    for column in np.argsort(-strength, kind="stable")[: np.count_nonzero(strength > even / 8)]:
        if len(found) < _MOST_ENDS and all(
            abs(column - other) > scores.storey / 2 for other in found
        ):
            around = np.arange(max(0, column - reach), min(len(profile), column + reach + 1))
            place = float(np.average(around + 0.5, weights=profile[around] ** 2 + 1e-9))
            found[place] = 1 / (1 + (even / strength[column]) ** _STEEP)
    return found


def _border(gains: Array) -> float:
    """Return how far a run from the start gains most, to a fraction of a cell."""
    stop = int(np.concatenate([[0], np.cumsum(gains - 1e-3)]).argmax())
    if not 0 < stop < len(gains) or gains[stop - 1] <= gains[stop]:
        return stop
    return stop - 0.5 + float(np.clip(gains[stop - 1] / (gains[stop - 1] - gains[stop]), 0, 1))


def _beside(valid: Mask, wall: Array, outside: int, inside: int) -> bool:
    """Tell whether the picture goes on beside a good part of the wall."""
    if not (0 <= outside < valid.shape[1] and 0 <= inside < valid.shape[1]):
        return False
    return bool(wall[:, inside] @ valid[:, outside] > 0.2 * wall[:, inside].sum())
