"""A façade picture with its trees and cars painted out."""

from dataclasses import replace

import cv2
import numpy as np

from facade_gis.commands._options import PathLike, Picture, model_path
from facade_gis.commands._results import build_result, save_result
from facade_gis.core.arrays import Mask
from facade_gis.core.errors import about
from facade_gis.core.progress import Progress, silent
from facade_gis.core.rasters import Raster, coded
from facade_gis.drawing.textures import clouds
from facade_gis.drawing.trees import SUMMER
from facade_gis.io.paths import files_among
from facade_gis.io.result import Result
from facade_gis.pipeline import grey_for, predict
from facade_gis.sources.companions import read_mask
from facade_gis.sources.pictures import read_view
from facade_gis.vision import preview
from facade_gis.vision.inpainting import FillMethod, detected_holes, fill_holes
from facade_gis.vision.regularity import find_regularity, regularised
from facade_gis.vision.scores import resized, zoomed

COLOURS = {
    FillMethod.MIRROR: (255, 214, 0),
    FillMethod.LATTICE: (230, 0, 150),
    FillMethod.LOOKALIKE: (0, 200, 230),
    FillMethod.SMOOTH: (170, 170, 170),
}
BATCH = "walls"
ONE_INPUT = ("mask",)
# Drawn leaves: the longest side that they are drawn at, and the weight and size of their light
# and shade, in pixels. All are choices.
_LEAF_PIXELS, _LEAF_LIGHT = 700, ((0.35, 4), (0.2, 30))


def inpaint(
    image: Picture,
    out: PathLike | None = None,
    *,
    mask: Picture | None = None,
    model: PathLike | None = None,
    progress: Progress = silent,
) -> Result:
    """Paint out trees and cars with the façade's own mirrored and repeated parts.

    The picture must be head-on. The fill is plausible, not true, so measure nothing in it.

    Args:
        image: A picture's path, an RGB array of (rows, columns, 3), or an earlier result.
        out: A folder that gets one folder of results for each input.
        mask: Where to fill, as polygons or as a raster that is not zero there. The default is
            the vegetation and obstacles that are found.
        model: A model file from `train`, in place of the shipped one.
        progress: Is called with the share done, 0 to 1, and the name of the next step.

    Returns:
        The raster `inpainted`, which keeps the input's bit depth and all its other pixels, and
            the raster `filled`, which says how each pixel was filled.

    Examples:
        >>> pixels = facade_gis.inpaint("out/demo/picture.tif").rasters["inpainted"].rgb
        >>> pixels.shape[2]
        3
    """
    progress(0, "Reading the picture")
    view = read_view(image)
    raster = view.raster.in_colour()
    hole = None if mask is None else read_mask(mask, raster)
    progress(0.1, "Finding walls, windows and trees")
    shown = raster if hole is None else _with_leaves(raster, hole)
    scores = predict(replace(view, raster=shown), model_path(model))
    progress(0.5, "Filling hidden parts")
    found = find_regularity(scores, grey_for(scores, view))
    if hole is None:
        hole = detected_holes(scores, raster.shape)
        hole = hole if raster.valid is None else hole & raster.valid
    with about(view.source):
        mended = regularised(scores, found.symmetry, found.lattices)
        bands, how = fill_holes(raster.bands, hole, mended, found, usable=raster.valid)

    valid = None if raster.valid is None else raster.valid | hole
    inpainted = replace(view, raster=replace(raster, bands=bands, valid=valid)).tagged()
    counts = {kind.name.lower(): int(np.count_nonzero(how == kind)) for kind in COLOURS}
    rasters = {"inpainted": inpainted, "filled": coded(how, raster.grid, COLOURS)}
    result = build_result(view, {"filled_pixels": counts}, preview.small(inpainted.rgb), rasters)
    result.inputs += files_among(mask)
    return save_result("inpaint", result, out, progress)


def _with_leaves(raster: Raster, hole: Mask) -> Raster:
    """Paint leaves over a hole, since leaves are what the network knows how to see behind."""
    shape = zoomed(hole.shape, min(1, _LEAF_PIXELS / max(hole.shape)))
    rng = np.random.default_rng(0)
    light = sum((weight * clouds(rng, shape, size) for weight, size in _LEAF_LIGHT), 1)
    leaves = cv2.merge([cv2.convertScaleAbs(light, alpha=level) for level in SUMMER])
    pixels = cv2.copyTo(resized(leaves, hole.shape), hole.view(np.uint8), raster.rgb.copy())
    return replace(raster, bands=np.moveaxis(pixels, -1, 0))
