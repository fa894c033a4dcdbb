"""`repeat` from the middle box of each full grid, exact and drawn loosely, against grabCut."""

import time
from pathlib import Path

import cv2
import numpy as np

import facade_gis
from benchmarks.data import grids, read, sets_at_hand, table
from benchmarks.scoring import boxes_of
from facade_gis.core.arrays import Array, Mask
from facade_gis.core.classes import Label

JITTERS = 5


def painted(boxes: Array, shape: tuple[int, ...]) -> Mask:
    mask = np.zeros(shape, bool)
    for x0, y0, x1, y1 in np.rint(boxes).astype(int).clip(0):
        mask[y0:y1, x0:x1] = True
    return mask


def f_score(found: Array, true: Array, labels: Array) -> float:
    """Pixels within 6 of the picture's other windows do not count."""
    wanted, got = painted(true, labels.shape), painted(found, labels.shape)
    others = (labels == Label.WINDOW) & ~wanted
    counted = cv2.dilate(others.view(np.uint8), np.ones((13, 13), np.uint8)) == 0
    return 2 * (wanted & got & counted).sum() / ((wanted & counted).sum() + (got & counted).sum())


def loosened(box: Array, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    moved = box + rng.uniform(0, 0.15, 4) * np.tile(box[2:] - box[:2], 2) * (-1, -1, 1, 1)
    return moved.clip(0, np.tile(shape[::-1], 2))


def repeated(path: Path, box: Array, network: bool = True) -> Array:
    return boxes_of(facade_gis.repeat(path, box=box.tolist(), network=network))


def run(split: str) -> None:
    rng, measured, names = np.random.default_rng(0), {}, sets_at_hand()
    for part in ("train", "test") if split == "test" else ("train",):
        for path, true in grids(names, part):
            (image, labels), box = read(path), true[len(true) // 2]
            loose = [
                f_score(repeated(path, loosened(box, labels.shape, rng)), true, labels)
                for _ in range(JITTERS)
            ]
            alone = f_score(repeated(path, box, network=False), true, labels)
            start = time.perf_counter()
            found = repeated(path, box)
            middle = time.perf_counter()
            cv2.grabCut(
                image,
                None,
                (*box[:2].tolist(), *(box[2:] - box[:2]).tolist()),
                None,
                None,
                3,
                cv2.GC_INIT_WITH_RECT,
            )
            seconds = middle - start, time.perf_counter() - middle
            for group in (part, "both"):
                measured.setdefault(group, []).append(
                    (
                        f_score(found, true, labels),
                        alone,
                        np.mean(loose),
                        np.std(loose, ddof=1),
                        *seconds,
                    )
                )
    rows = []
    for group, values in sorted(measured.items(), reverse=True):
        exact, alone, loose, spread, ours, theirs = np.transpose(values)
        figures = (
            exact.mean(),
            alone.mean(),
            loose.mean(),
            spread.mean(),
            ours.mean(),
            ours.sum() / theirs.sum(),
        )
        rows.append(
            [
                group,
                f"{(exact > 0.9).sum()} of {len(exact)}",
                *(f"{figure:.3f}" for figure in figures),
            ]
        )
    table(
        [
            "Split",
            "F above 0.9",
            "Mean F",
            "Without the network",
            "Mean F, loose box",
            "Its deviation",
            "Seconds",
            "Time over grabCut's",
        ],
        rows,
    )
