"""The occlusion mask against the labelled vegetation and obstacles of `street`."""

import numpy as np

import facade_gis
from benchmarks.data import pictures, read, table
from facade_gis.core.classes import Label


def run(split: str) -> None:
    counts = {kind: np.zeros(3) for kind in (Label.VEGETATION, Label.OBSTACLE)}
    behind = []
    for picture in pictures("street", split):
        labels, rasters = read(picture)[1], facade_gis.classify(picture).rasters
        occlusion = rasters["occlusion"].bands[0]
        building = np.isin(labels, (Label.WALL, Label.WINDOW, Label.BALCONY, Label.SHOP))
        left, right = (np.maximum.accumulate(building[:, ::way], 1)[:, ::way] for way in (1, -1))
        found = rasters["labels"].bands[0][(labels == Label.VEGETATION) & left & right]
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
