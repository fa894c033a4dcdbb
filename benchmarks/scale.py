"""Whether the same façade gives the same windows at half and at four times its size."""

import cv2
import numpy as np

from benchmarks.data import pictures, read, sets_at_hand, table
from benchmarks.scoring import has_partner
from benchmarks.trees import windows_in


def run(split: str) -> None:
    rows = []
    for name in sets_at_hand():
        counts = np.zeros((2, 2))
        for picture in pictures(name, split)[:17]:
            image = read(picture)[0]
            usual = windows_in(image)[0]
            for count, (zoom, method) in zip(
                counts, ((0.5, cv2.INTER_AREA), (4, cv2.INTER_CUBIC)), strict=True
            ):
                found = (
                    windows_in(cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=method))[0]
                    / zoom
                )
                count += 2 * has_partner(usual, found).sum(), len(usual) + len(found)
        rows.append([name, *(f"{100 * same / total:.1f}" for same, total in counts)])
    table(["Set", "F1 of half size against full size", "F1 of four times the size"], rows)
