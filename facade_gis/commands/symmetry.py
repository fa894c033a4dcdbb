"""The mirror axis alone."""

import shapely

from facade_gis.commands.features import cells_to_pixels, polygon, wall_id
from facade_gis.core.classes import INFERRED
from facade_gis.core.layers import Feature, Layer
from facade_gis.core.progress import Progress, silent
from facade_gis.io.folders import folder_for
from facade_gis.io.paths import PathLike
from facade_gis.io.result import Result, delivered
from facade_gis.sources.inputs import read_scored
from facade_gis.vision import preview
from facade_gis.vision.regularity import find_regularity

_FIELDS = {"wall_id": str, "strength": float}


def symmetry(
    image: PathLike,
    out: PathLike | None = None,
    *,
    model: PathLike | None = None,
    vector_format: str = "gpkg",
    progress: Progress = silent,
) -> Result:
    """Find the vertical axis about which a rectified façade mirrors itself.

    The layers are `symmetry`, the area in which it does, and `axis`. Both are empty for an
    asymmetric façade. `strength` is the share of visible opening area that has a mirror image.
    """
    scored = read_scored(image, model, progress)
    progress(0.7, "Matching mirrored features")
    found = find_regularity(scored.scores, scored.grey).symmetry
    grid, cells, canvas = scored.raster.grid, scored.scores.shape, preview.small(scored.raster.rgb)
    layers = {"symmetry": Layer("Polygon", _FIELDS, []), "axis": Layer("LineString", _FIELDS, [])}
    report = None
    if found:
        to_pixels = cells_to_pixels(cells, grid)
        to_map, axis = grid.to_map @ to_pixels, found.extent._replace(x0=found.axis, x1=found.axis)
        values = {
            "wall_id": wall_id(grid, folder_for(scored.inputs[0], out).name),
            "strength": round(found.strength, 3),
        }
        layers["symmetry"].features.append(Feature(polygon(found.extent, to_map), values))
        layers["axis"].features.append(
            Feature(shapely.LineString([to_map @ axis[:2], to_map @ axis[2:]]), values)
        )
        for box in (found.extent, axis):
            preview.outline(canvas, box, cells, INFERRED)
        extent = [round(edge, 1) for edge in found.extent.scaled(to_pixels.a, to_pixels.e)]
        report = {
            "axis_x": round(found.axis * to_pixels.a, 1),
            "extent": extent,
            "strength": values["strength"],
        }
    result = Result(scored.inputs, {"symmetry": report}, canvas, {}, layers, grid.crs)
    return delivered("symmetry", result, out, progress, vector_format)
