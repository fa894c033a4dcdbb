"""The lattices alone."""

from itertools import cycle

from facade_gis.commands._options import PathLike, Picture, VectorFormat, model_path
from facade_gis.commands._results import build_result, save_result
from facade_gis.core.layers import Feature, Layer
from facade_gis.core.progress import Progress, silent
from facade_gis.io.result import Result
from facade_gis.pipeline import grey_for, predict
from facade_gis.sources.pictures import read_view
from facade_gis.vision import preview
from facade_gis.vision.openings import polygon
from facade_gis.vision.regularity import find_regularity

_FIELDS = {"wall_id": str, "lattice": int, "row": int, "column": int, "hidden": float}
_COLOURS = ((230, 0, 150), (0, 200, 230), (255, 140, 0), (120, 220, 0))
BATCH = "pictures"


def lattice(
    image: Picture,
    out: PathLike | None = None,
    *,
    model: PathLike | None = None,
    vector_format: VectorFormat = "gpkg",
    progress: Progress = silent,
) -> Result:
    """Find the grids in which windows repeat, also behind trees.

    Args:
        image: A picture's path, an RGB array of (rows, columns, 3), or an earlier result.
        out: A folder that gets one folder of results for each input.
        model: A model file from `train`, in place of the shipped one.
        vector_format: The format of the vector layers: "gpkg" or "geojson".
        progress: Is called with the share done, 0 to 1, and the name of the next step.

    Returns:
        The layer `lattices`, which is empty for an irregular façade. Each cell is a polygon with
            its `row` from the bottom, its `column` from the left, and the share that is `hidden`.

    Examples:
        >>> cells = facade_gis.lattice("house.jpg").layers["lattices"].features
        >>> max(cell.properties["column"] for cell in cells)
        4
    """
    progress(0, "Finding walls, windows and trees")
    view = read_view(image, out)
    scores = predict(view, model_path(model))
    progress(0.7, "Matching repeated features")
    lattices = find_regularity(scores, grey_for(scores, view)).lattices
    grid, canvas = view.raster.grid, preview.small(view.raster.rgb)
    to_map, features, report = grid.to_map @ grid.from_cells(scores.shape), [], []
    for number, (found, colour) in enumerate(zip(lattices, cycle(_COLOURS)), 1):
        rows, columns = found.members.shape
        for row, column, box in found.cells():
            hidden = round(box.mean(scores.hidden), 2)
            values = view.wall_id, number, rows - 1 - row, column, hidden
            features.append(Feature(polygon(box, to_map), dict(zip(_FIELDS, values, strict=True))))
            preview.outline(canvas, box, scores.shape, colour)
        report.append({"rows": rows, "columns": columns, "cells": int(found.members.sum())})
    layers = {"lattices": Layer("Polygon", _FIELDS, features)}
    result = build_result(view, {"lattices": report}, canvas, layers=layers)
    return save_result("lattice", result, out, progress, vector_format)
