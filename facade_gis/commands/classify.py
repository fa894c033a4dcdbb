"""The network's scores alone."""

import cv2
import numpy as np

from facade_gis.core.arrays import Bytes
from facade_gis.core.progress import Progress, silent
from facade_gis.core.rasters import Raster, coded
from facade_gis.io.paths import PathLike
from facade_gis.io.result import Result, delivered
from facade_gis.sources.inputs import Scored, read_scored
from facade_gis.vision import preview
from facade_gis.vision.scores import BANDS, resized


def classify(
    image: PathLike,
    out: PathLike | None = None,
    *,
    model: PathLike | None = None,
    progress: Progress = silent,
) -> Result:
    """Score each pixel of a rectified façade picture, with no rules about façades applied.

    The rasters are `scores` (12 named bands, 0-255), `labels` (the best class) and `occlusion`.
    For polygons and straight edges, use `parse`.
    """
    scored = read_scored(image, model, progress)
    raster, scores = scored.raster, scored.scores
    labels = scores.labels(raster.shape)
    bands = np.empty((len(BANDS), *raster.shape), np.uint8)
    for band, chances in zip(bands, scores.bands, strict=True):
        band[:] = resized(cv2.convertScaleAbs(chances, alpha=255), raster.shape)
    rasters = label_rasters(scored, labels) | {
        "scores": Raster(bands, raster.grid, raster.valid, names=BANDS)
    }
    report = {"storey_pixels": round(scores.storey * raster.shape[0] / scores.shape[0], 1)}
    result = Result(scored.inputs, report, preview.tinted(scored.raster, labels, 0.5), rasters)
    return delivered("classify", result, out, progress)


def label_rasters(scored: Scored, labels: Bytes) -> dict[str, Raster]:
    """Return `labels` and `occlusion` on the picture's grid, void where that has no data."""
    planes = {"labels": labels, "occlusion": scored.scores.occlusion(labels.shape)}
    valid, grid = scored.raster.valid, scored.raster.grid
    return {
        name: coded(plane if valid is None else plane * valid, grid)
        for name, plane in planes.items()
    }
