"""From two vanishing points to a wall seen head-on, in its true proportions.

The camera is a pinhole whose axis meets the picture's centre. Focal lengths are in diagonals of
the picture.
"""

import math
from dataclasses import dataclass

import numpy as np

from facade_gis.core.arrays import Array

_FILM_DIAGONAL = 43.27  # millimetres, of the 35 mm frame that cameras state focal lengths for
# Choices, unless a source is named.
FOCALS = np.geomspace(0.25, 5, 240)  # the focal lengths that are tried
_USUAL_FOCAL, _USUAL_SPREAD = 0.68, 0.45  # a phone's, and the standard deviation of its log
_SKEW = 0.012  # the cosine by which measured axes miss a right angle
_SKEW_DOF = 8  # degrees of freedom of that error's t distribution
_KNOWN_ASPECT = 0.04  # the largest standard deviation of a log aspect ratio that counts as known
_TAG_SPREAD = 0.03  # of a stated focal length, which is rounded and changes with the focus
# The chance that a focal length is none of those stated: from EXIF (set on validation photos), and
# from the user.
_WRONG_TAG, _WRONG_OPTION = 0.01, 1e-4


@dataclass(frozen=True)
class Lens:
    """Focal lengths in millimetres as for 35 mm film, each with its chance."""

    guesses: tuple[tuple[float, float], ...] = ()
    is_given: bool = False


UNKNOWN_LENS = Lens()


@dataclass(frozen=True)
class Projection:
    """`to_wall` maps pixels to a wall with x to the right and y down, in equal but unknown units.

    `aspect_from` is "focal length", "vanishing points" or "picture", or None for a guess.
    `lens_overruled` says that the lines fit no focal length that was stated.
    """

    to_wall: Array
    aspect_from: str | None
    lens_overruled: bool = False


def rays(points: Array, shape: tuple[int, int], focals: Array) -> Array:
    """Return the (..., focals, 3) directions in which (..., 3) points lie; not of unit length."""
    centred = (points[..., :2] - points[..., 2:] * shape[::-1] / 2) / math.hypot(*shape)
    flat = centred[..., None, :] / focals[:, None]
    depth = np.broadcast_to(points[..., None, 2:], (*flat.shape[:-1], 1))
    return np.concatenate([flat, depth], axis=-1)


def skew(level: Array, upright: Array, shape: tuple[int, int], focals: Array) -> Array:
    """Return the (..., focals) cosines between (..., 3) vanishing points and the vertical one."""
    first, second = (rays(points, shape, focals) for points in (level, upright))
    sizes = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    return (first * second).sum(-1) / sizes


def view_of(
    level: Array, upright: Array, anchor: Array, shape: tuple[int, int], lens: Lens
) -> Projection:
    """Face the wall that has these vanishing points and covers the pixel `anchor`.

    The right angle between the two tells the focal length, unless one lies near infinity. So each
    focal length gets a likelihood, and the proportions are known if the likely ones agree on them.
    """
    focals = [length / _FILM_DIAGONAL for length, _ in lens.guesses]
    priors = [
        _log_normal(f, _TAG_SPREAD) * guess[1]
        for f, guess in zip(focals, lens.guesses, strict=True)
    ]
    wrong = _WRONG_OPTION if lens.is_given else _WRONG_TAG
    priors.append(_log_normal(_USUAL_FOCAL, _USUAL_SPREAD) * wrong)
    errors = skew(level, upright, shape, FOCALS) / _SKEW
    posteriors = priors * (1 + errors**2 / _SKEW_DOF) ** (-(_SKEW_DOF + 1) / 2)
    posterior, likeliest = posteriors.sum(0) / posteriors.sum(), posteriors.sum(1).argmax()
    sizes = np.linalg.norm(rays(np.array([level, upright]), shape, FOCALS), axis=-1)
    aspects = np.log(sizes[0] / sizes[1])
    spread = math.sqrt(posterior @ (aspects - posterior @ aspects) ** 2)
    trusted = likeliest < len(focals)
    unstated = posteriors[-1] @ np.log(FOCALS) / posteriors[-1].sum()
    best = focals[likeliest] if trusted else math.exp(unstated)

    axes = []
    for axis, point in enumerate((level, upright)):
        heading = point[axis] - point[2] * anchor[axis]
        axes.append(point * np.sign(heading) / np.linalg.norm(rays(point, shape, np.array([best]))))
    source = "focal length" if trusted else "vanishing points"
    to_wall = np.linalg.inv(np.column_stack([*axes, [*anchor, 1]]))
    return Projection(
        to_wall, source if spread < _KNOWN_ASPECT else None, bool(focals) and not trusted
    )


def _log_normal(focal: float, width: float) -> Array:
    return np.exp(-0.5 * (np.log(FOCALS / focal) / width) ** 2) / width
