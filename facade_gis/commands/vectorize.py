"""Openings from a finished label raster."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from facade_gis.commands.features import describe
from facade_gis.core.classes import OCCLUSION_KINDS, Label
from facade_gis.core.progress import Progress, silent
from facade_gis.io.folders import folder_for
from facade_gis.io.paths import PathLike
from facade_gis.io.raster_reading import read_raster
from facade_gis.io.result import Result, delivered
from facade_gis.sources.inputs import Scored, about, codes, read_companion, read_mask, read_scored
from facade_gis.vision import preview
from facade_gis.vision.boxes import Detection
from facade_gis.vision.openings import survey
from facade_gis.vision.parsing import Layout, parse_scores
from facade_gis.vision.tracing import is_shop_storey, trace


def vectorize(
    labels: PathLike,
    out: PathLike | None = None,
    *,
    image: PathLike | None = None,
    occlusion: PathLike | None = None,
    model: PathLike | None = None,
    vector_format: str = "gpkg",
    progress: Progress = silent,
) -> Result:
    """Turn a label raster into the same layers as `parse`, taking each label at its word.

    `image` is the picture, needed only to find the glazed fronts in a whole shop storey.
    `occlusion` is non-zero where the wall is hidden, and marks openings as inferred.
    To tidy a network's ragged labels as well, give them to `parse` instead.
    """
    inputs = tuple(Path(path) for path in (labels, image, occlusion) if path is not None)
    progress(0, "Reading the labels")
    scored = None if image is None else read_scored(image, model, silent)
    raster = read_companion(inputs[0], scored.raster) if scored else read_raster(inputs[0])
    with about(inputs[0]):
        values = codes(raster)
    hidden = np.isin(values, OCCLUSION_KINDS[1:])
    if occlusion is not None:
        hidden |= read_mask(Path(occlusion), raster)
    progress(0.5, "Tracing openings")
    with about(inputs[0]):
        layout = trace(values, hidden)
    storeys = [
        e for e in layout.elements if e.label == Label.SHOP and is_shop_storey(e.box, layout.storey)
    ]
    if scored and storeys:
        layout = _with_fronts(layout, storeys, scored)

    found = survey(layout)
    layers, report = describe(found, raster.shape, raster.grid, folder_for(inputs[0], out).name)
    if storeys and not scored:
        report["notes"] = [
            "Whole shop storeys are not openings. Give the picture too, to find their glazed "
            "fronts."
        ]
    canvas = preview.coloured(values, preview.small(values).shape)
    result = Result(
        inputs,
        report,
        preview.with_openings(canvas, found, raster.shape),
        {},
        layers,
        raster.grid.crs,
    )
    return delivered("vectorize", result, out, progress, vector_format)


def _with_fronts(layout: Layout, storeys: list[Detection], scored: Scored) -> Layout:
    inside = np.zeros(layout.regions.shape, bool)
    for storey in storeys:
        inside[storey.box.cells] = True
    down, across = np.divide(inside.shape, scored.scores.shape).tolist()
    fronts = [
        replace(f, box=f.box.scaled(across, down))
        for f in parse_scores(scored.scores, scored.grey).fronts
    ]
    return replace(
        layout,
        fronts=(*layout.fronts, *(front for front in fronts if front.box.mean(inside) > 0.5)),
    )
