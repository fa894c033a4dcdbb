"""The occlusion mask against the labelled vegetation and obstacles of `street`."""

import numpy as np

from benchmarks.data import pictures, read, table
from facade_gis.classes import Label
from facade_gis.methods.classify import classify


def run(split: str) -> None:
    counts = {kind: np.zeros(3) for kind in (Label.VEGETATION, Label.OBSTACLE)}
    for image, labels in map(read, pictures("street", split)):
        occlusion = classify(image).occlusion(labels.shape)
        for kind, count in counts.items():
            true, found = labels == kind, occlusion == kind
            count += (true & found).sum(), true.sum(), (true | found).sum()
    rows = [
        [kind.name.lower(), *(f"{100 * both / n:.1f}" for n in rest)]
        for kind, (both, *rest) in counts.items()
    ]
    table(["Kind", "Recall", "IoU"], rows)
