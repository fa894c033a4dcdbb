"""Poisson's equation on any set of pixels, by multigrid-preconditioned conjugate gradients."""

from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from facade_gis.core.arrays import Floats, Mask

# All choices.
_TOLERANCE, _MOST_STEPS = 1e-3, 60  # a share of the first residual, and iterations
_COARSEST = 4  # cells a side
# Merging 2 x 2 pixels makes a coarse grid twice too stiff, so its correction gets this factor.
_OVERCORRECTION = np.float32(1.7)


class _Level(NamedTuple):
    """A five-point operator inside a frame of zeros: the diagonal and the links right and down."""

    diagonal: Floats
    right: Floats
    down: Floats


def solve(values: Floats, unknown: Mask, fixed: Mask, divergence: Floats, anchor: Floats) -> None:
    """Set the `unknown` pixels of (bands, rows, columns) `values`, which also hold the first guess.

    Afterwards, each one's differences from its neighbours add up to its `divergence`. Neighbours
    that are neither unknown nor `fixed` do not count, like those outside the picture. A positive
    `anchor` ties a pixel to its first guess, so that a seam's colour fades within 1 / sqrt(anchor).
    """
    free, present = np.pad(unknown, 1), np.pad(unknown | fixed, 1).astype(np.float32)
    links = [(free & np.roll(free, -1, axis)).astype(np.float32) for axis in (1, 0)]
    neighbours = _neighbour_sum(present)
    levels = [_Level((neighbours + np.pad(anchor, 1)) * free, *links)]
    while max(levels[-1].diagonal.shape) > _COARSEST:
        levels.append(_coarser(levels[-1]))
    for plane, wanted in zip(values, divergence, strict=True):
        padded = np.where(present, np.pad(plane, 1), np.float32(0))
        residual = (np.pad(wanted, 1) - neighbours * padded + _neighbour_sum(padded)) * free
        residual = np.ascontiguousarray(residual, np.float32)
        plane += _conjugate_gradients(levels, residual)[1:-1, 1:-1]


def _neighbour_sum(plane: Floats) -> Floats:
    total = np.zeros_like(plane)
    total[1:-1, 1:-1] = plane[:-2, 1:-1] + plane[2:, 1:-1] + plane[1:-1, :-2] + plane[1:-1, 2:]
    return total


def _conjugate_gradients(levels: list[_Level], residual: Floats) -> Floats:
    """Overwrites `residual`. Large arrays are reused, since allocating costs more than the sums."""
    solution, direction, applied = (np.zeros_like(residual) for _ in range(3))
    guesses = [np.empty_like(level.diagonal) for level in levels]
    first = previous = 0.0
    for _ in range(_MOST_STEPS):
        guess = _v_cycle(levels, guesses, residual, applied)
        energy = _dot(residual, guess)
        first = first or energy
        if energy <= _TOLERANCE**2 * first:
            break
        cv2.scaleAdd(direction, previous and energy / previous, guess, direction)
        _apply(levels[0], direction, applied)
        step, previous = energy / _dot(direction, applied), energy
        cv2.scaleAdd(direction, step, solution, solution)
        cv2.scaleAdd(applied, -step, residual, residual)
    return solution


def _v_cycle(
    levels: list[_Level], guesses: list[Floats], residual: Floats, spare: Floats
) -> Floats:
    """Red-black Gauss-Seidel on the way down and black-red on the way up, to be symmetric."""
    level, guess = levels[0], guesses[0]
    guess[:] = 0
    _sweep(level, guess, residual, 0)
    if len(levels) > 1:
        _apply(level, guess, spare)
        rest = _restricted(np.subtract(residual, spare, spare))
        _add_coarse(level, guess, _v_cycle(levels[1:], guesses[1:], rest, np.zeros_like(rest)))
    _sweep(level, guess, residual, 1)
    return guess


@njit(cache=True, fastmath=True)
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for y in range(len(first)):
        for x in range(first.shape[1]):
            total += first[y, x] * second[y, x]
    return total


@njit(cache=True, inline="always")
def _linked_sum(level: _Level, plane: Floats, y: int, x: int) -> float:
    across = level.right[y, x] * plane[y, x + 1] + level.right[y, x - 1] * plane[y, x - 1]
    return across + level.down[y, x] * plane[y + 1, x] + level.down[y - 1, x] * plane[y - 1, x]


@njit(cache=True)
def _apply(level: _Level, plane: Floats, result: Floats) -> None:
    for y in range(1, len(plane) - 1):
        for x in range(1, plane.shape[1] - 1):
            result[y, x] = level.diagonal[y, x] * plane[y, x] - _linked_sum(level, plane, y, x)


@njit(cache=True)
def _sweep(level: _Level, guess: Floats, wanted: Floats, first_colour: int) -> None:
    for colour in (first_colour, 1 - first_colour):
        for y in range(1, len(guess) - 1):
            for x in range(1 + (y + colour) % 2, guess.shape[1] - 1, 2):
                if level.diagonal[y, x] > 0:
                    total = wanted[y, x] + _linked_sum(level, guess, y, x)
                    guess[y, x] = total / level.diagonal[y, x]


@njit(cache=True)
def _restricted(plane: Floats) -> Floats:
    """Add up 2 x 2 blocks, inside a new frame."""
    result = np.zeros(((len(plane) + 3) // 2, (plane.shape[1] + 3) // 2), np.float32)
    for y in range(1, len(plane) - 1):
        for x in range(1, plane.shape[1] - 1):
            result[(y + 1) >> 1, (x + 1) >> 1] += plane[y, x]
    return result


@njit(cache=True)
def _add_coarse(level: _Level, guess: Floats, coarse: Floats) -> None:
    for y in range(1, len(guess) - 1):
        for x in range(1, guess.shape[1] - 1):
            if level.diagonal[y, x] > 0:
                guess[y, x] += _OVERCORRECTION * coarse[(y + 1) >> 1, (x + 1) >> 1]


def _coarser(level: _Level) -> _Level:
    """Merge blocks: links inside one fold into its diagonal, and the others join two blocks."""
    diagonal, right, down = (plane.copy() for plane in level)
    diagonal[:, 1::2] -= 2 * right[:, 1::2]
    diagonal[1::2] -= 2 * down[1::2]
    right[:, 1::2] = down[1::2] = 0
    return _Level(_restricted(diagonal), _restricted(right), _restricted(down))
