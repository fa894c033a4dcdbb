"""A façade picture with its trees and cars painted out."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from facade_gis.core.arrays import Bytes, Mask
from facade_gis.core.progress import Progress, silent
from facade_gis.core.rasters import coded
from facade_gis.drawing.textures import clouds
from facade_gis.drawing.trees import SUMMER
from facade_gis.io.paths import PathLike
from facade_gis.io.raster_reading import read_raster
from facade_gis.io.result import Result, delivered
from facade_gis.sources.inputs import about, model_path, read_mask, score
from facade_gis.vision import preview
from facade_gis.vision.inpainting import How, detected_holes, fill_holes
from facade_gis.vision.regularity import find_regularity, regularised
from facade_gis.vision.scores import resized, zoomed

COLOURS = {
    How.MIRROR: (255, 214, 0),
    How.LATTICE: (230, 0, 150),
    How.LOOKALIKE: (0, 200, 230),
    How.SMOOTH: (170, 170, 170),
}


def inpaint(
    image: PathLike,
    out: PathLike | None = None,
    *,
    mask: PathLike | None = None,
    model: PathLike | None = None,
    progress: Progress = silent,
) -> Result:
    """Fill what hides a rectified façade with the façade's own mirrored and repeated parts.

    `mask` is a raster that is not zero, or a file of polygons, where to fill; by default that is
    the vegetation and obstacles found. The raster `inpainted` keeps the input's bit depth and all
    its other pixels, and `filled` says how each pixel was filled. The fill is plausible, not true.
    """
    inputs = tuple(Path(path) for path in (image, mask) if path is not None)
    progress(0, "Reading the picture")
    raster = read_raster(inputs[0]).in_colour()
    hole = None if mask is None else read_mask(Path(mask), raster)
    progress(0.1, "Finding walls, windows and trees")
    scored = score(
        inputs[0],
        raster,
        model_path(model),
        image=None if hole is None else _with_leaves(raster.rgb, hole),
    )
    progress(0.5, "Filling hidden parts")
    found = find_regularity(scored.scores, scored.grey)
    if hole is None:
        hole = detected_holes(scored.scores, raster.shape) & (
            True if raster.valid is None else raster.valid
        )
    with about(inputs[0]):
        mended = regularised(scored.scores, found.symmetry, found.lattices)
        bands, how = fill_holes(raster.bands, hole, mended, found, usable=raster.valid)

    inpainted = replace(
        raster, bands=bands, valid=None if raster.valid is None else raster.valid | hole
    )
    report = {
        "filled_pixels": {kind.name.lower(): int(np.count_nonzero(how == kind)) for kind in COLOURS}
    }
    rasters = {"inpainted": inpainted, "filled": coded(how, raster.grid, COLOURS)}
    return delivered(
        "inpaint", Result(inputs, report, preview.small(inpainted.rgb), rasters), out, progress
    )


def _with_leaves(image: Bytes, hole: Mask) -> Bytes:
    """Paint leaves over a hole, since leaves are what the network knows how to see behind."""
    zoom = min(1, 700 / max(hole.shape))
    shape = zoomed(hole.shape, zoom)
    rng = np.random.default_rng(0)
    light = 1 + 0.35 * clouds(rng, shape, 4) + 0.2 * clouds(rng, shape, 30)
    leaves = cv2.merge([cv2.convertScaleAbs(light, alpha=level) for level in SUMMER])
    return np.asarray(cv2.copyTo(resized(leaves, hole.shape), hole.view(np.uint8), image.copy()))
