"""The mirror axis alone."""

import shapely

from facade_gis.commands._options import PathLike, Picture, VectorFormat, model_path
from facade_gis.commands._results import build_result, save_result
from facade_gis.core.classes import INFERRED
from facade_gis.core.layers import Feature, Layer
from facade_gis.core.progress import Progress, silent
from facade_gis.io.result import Result
from facade_gis.pipeline import grey_for, predict
from facade_gis.sources.pictures import read_view
from facade_gis.vision import preview
from facade_gis.vision.openings import polygon
from facade_gis.vision.regularity import find_regularity

_FIELDS = {"wall_id": str, "strength": float}
BATCH = "pictures"


def symmetry(
    image: Picture,
    out: PathLike | None = None,
    *,
    model: PathLike | None = None,
    vector_format: VectorFormat = "gpkg",
    progress: Progress = silent,
) -> Result:
    """Find the vertical axis about which a façade mirrors itself.

    Args:
        image: A picture's path, an RGB array of (rows, columns, 3), or an earlier result.
        out: A folder that gets one folder of results for each input.
        model: A model file from `train`, in place of the shipped one.
        vector_format: The format of the vector layers: "gpkg" or "geojson".
        progress: Is called with the share done, 0 to 1, and the name of the next step.

    Returns:
        The layers `axis` and `symmetry`, the area that is mirrored. Both are empty for an
            asymmetric façade. `strength` is the share of visible opening area with a mirror image.

    Examples:
        >>> len(facade_gis.symmetry("house.jpg").layers["axis"].features)
        1
    """
    progress(0, "Finding walls, windows and trees")
    view = read_view(image, out)
    scores = predict(view, model_path(model))
    progress(0.7, "Matching mirrored features")
    found = find_regularity(scores, grey_for(scores, view)).symmetry
    grid, canvas, report = view.raster.grid, preview.small(view.raster.rgb), None
    layers = {"symmetry": Layer("Polygon", _FIELDS, []), "axis": Layer("LineString", _FIELDS, [])}
    if found:
        to_pixels = grid.from_cells(scores.shape)
        to_map, axis = grid.to_map @ to_pixels, found.extent._replace(x0=found.axis, x1=found.axis)
        values = {"wall_id": view.wall_id, "strength": round(found.strength, 3)}
        line = shapely.LineString([to_map @ axis[:2], to_map @ axis[2:]])
        layers["symmetry"].features.append(Feature(polygon(found.extent, to_map), values))
        layers["axis"].features.append(Feature(line, values))
        for box in (found.extent, axis):
            preview.outline(canvas, box, scores.shape, INFERRED)
        report = {
            "axis_x": round(found.axis * to_pixels.a, 1),
            "extent": [round(edge, 1) for edge in found.extent.scaled(to_pixels.a, to_pixels.e)],
            "strength": values["strength"],
        }
    result = build_result(view, {"symmetry": report}, canvas, layers=layers)
    return save_result("symmetry", result, out, progress, vector_format)
