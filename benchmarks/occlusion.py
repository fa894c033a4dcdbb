"""The occlusion mask against the labelled vegetation and obstacles of `street`."""

import numpy as np

from benchmarks.data import pictures, read, table
from facade_gis.core.classes import Label
from facade_gis.vision.classify import classify


def run(split: str) -> None:
    counts = {kind: np.zeros(3) for kind in (Label.VEGETATION, Label.OBSTACLE)}
    behind = []
    for image, labels in map(read, pictures("street", split)):
        scores = classify(image)
        occlusion = scores.occlusion(labels.shape)
        building = np.isin(labels, (Label.WALL, Label.WINDOW, Label.BALCONY, Label.SHOP))
        left, right = (np.maximum.accumulate(building[:, ::way], 1)[:, ::way] for way in (1, -1))
        found = scores.labels(labels.shape)[(labels == Label.VEGETATION) & left & right]
        behind.append(~np.isin(found, (Label.SKY, Label.BACKGROUND)))
        for kind, count in counts.items():
            true, found = labels == kind, occlusion == kind
            count += (true & found).sum(), true.sum(), (true | found).sum()
    rows = [
        [kind.name.lower(), *(f"{100 * both / n:.1f}" for n in rest)]
        for kind, (both, *rest) in counts.items()
    ]
    table(["Kind", "Recall", "IoU"], rows)
    table(
        ["Vegetation with building on both sides, taken to hide building"],
        [[f"{100 * np.concatenate(behind).mean():.1f}"]],
    )
