"""The network's scores alone."""

import cv2
import numpy as np

from facade_gis.commands._options import PathLike, Picture, model_path
from facade_gis.commands._results import build_result, label_rasters, save_result
from facade_gis.core.progress import Progress, silent
from facade_gis.core.rasters import Raster
from facade_gis.io.result import Result
from facade_gis.pipeline import predict
from facade_gis.sources.pictures import read_view
from facade_gis.vision import preview
from facade_gis.vision.scores import BANDS, resized

BATCH = "pictures"


def classify(
    image: Picture,
    out: PathLike | None = None,
    *,
    model: PathLike | None = None,
    progress: Progress = silent,
) -> Result:
    """Score each pixel with the network alone.

    No rules about façades are applied, and the picture must be head-on. For polygons and straight
    edges, use `parse`.

    Args:
        image: A picture's path, an RGB array of (rows, columns, 3), or an earlier result.
        out: A folder that gets one folder of results for each input.
        model: A model file from `train`, in place of the shipped one.
        progress: Is called with the share done, 0 to 1, and the name of the next step.

    Returns:
        The rasters `scores` (12 named bands, 0 to 255), `labels` (the best class) and `occlusion`.

    Examples:
        >>> facade_gis.classify("house.jpg").rasters["scores"].names[:3]
        ('wall', 'window', 'door')
    """
    progress(0, "Finding walls, windows and trees")
    view = read_view(image)
    raster, scores = view.raster, predict(view, model_path(model))
    labels = scores.labels(raster.shape)
    bands = np.empty((len(BANDS), *raster.shape), np.uint8)
    for band, chances in zip(bands, scores.bands, strict=True):
        band[:] = resized(cv2.convertScaleAbs(chances, alpha=255), raster.shape)
    rasters = label_rasters(view, labels, scores)
    rasters["scores"] = Raster(bands, raster.grid, raster.valid, names=BANDS)
    report = {"storey_pixels": round(scores.storey * raster.shape[0] / scores.shape[0], 1)}
    result = build_result(view, report, preview.tinted(raster, labels, 0.5), rasters)
    return save_result("classify", result, out, progress)
