"""The lattices alone."""

from itertools import cycle

from facade_gis.commands.features import cells_to_pixels, polygon, wall_id
from facade_gis.core.layers import Feature, Layer
from facade_gis.core.progress import Progress, silent
from facade_gis.io.folders import folder_for
from facade_gis.io.paths import PathLike
from facade_gis.io.result import Result, delivered
from facade_gis.sources.inputs import read_scored
from facade_gis.vision import preview
from facade_gis.vision.regularity import find_regularity

_FIELDS = {"wall_id": str, "lattice": int, "row": int, "column": int, "hidden": float}
_COLOURS = ((230, 0, 150), (0, 200, 230), (255, 140, 0), (120, 220, 0))


def lattice(
    image: PathLike,
    out: PathLike | None = None,
    *,
    model: PathLike | None = None,
    vector_format: str = "gpkg",
    progress: Progress = silent,
) -> Result:
    """Find the grids in which the windows of a rectified façade repeat, also behind trees.

    The layer `lattices` has a polygon for each cell, with its `row` from the bottom, its `column`
    from the left and the share of it that is `hidden`. It is empty for an irregular façade.
    """
    scored = read_scored(image, model, progress)
    progress(0.7, "Matching repeated features")
    grid, scores, canvas = scored.raster.grid, scored.scores, preview.small(scored.raster.rgb)
    to_map = grid.to_map @ cells_to_pixels(scores.shape, grid)
    name = wall_id(grid, folder_for(scored.inputs[0], out).name)
    features, report = [], []
    for number, (found, colour) in enumerate(
        zip(find_regularity(scores, scored.grey).lattices, cycle(_COLOURS)), 1
    ):
        rows, columns = found.members.shape
        for row, column, box in found.cells():
            values = (name, number, rows - 1 - row, column, round(box.mean(scores.hidden), 2))
            features.append(Feature(polygon(box, to_map), dict(zip(_FIELDS, values, strict=True))))
            preview.outline(canvas, box, scores.shape, colour)
        report.append({"rows": rows, "columns": columns, "cells": int(found.members.sum())})
    layers = {"lattices": Layer("Polygon", _FIELDS, features)}
    return delivered(
        "lattice",
        Result(scored.inputs, {"lattices": report}, canvas, {}, layers, grid.crs),
        out,
        progress,
        vector_format,
    )
