"""One element in, all its repetitions out."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, cycle
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from facade_gis.commands.features import describe
from facade_gis.core.arrays import Bytes
from facade_gis.core.classes import COLOURS, Label
from facade_gis.core.layers import Layer
from facade_gis.core.progress import Progress, silent
from facade_gis.core.rasters import coded
from facade_gis.io.corrections import flat_only
from facade_gis.io.folders import folder_for
from facade_gis.io.paths import PathLike
from facade_gis.io.raster_reading import read_raster
from facade_gis.io.result import Result, delivered
from facade_gis.sources.inputs import about, model_path, score
from facade_gis.sources.marks import (
    MAX_EXAMPLES,
    Earlier,
    Numbers,
    example_from,
    read_marks,
    read_openings,
)
from facade_gis.vision import preview
from facade_gis.vision.boxes import Box, Detection, outline_of, overlaps, stacked, storey_height
from facade_gis.vision.openings import Survey, survey
from facade_gis.vision.parsing import Layout
from facade_gis.vision.repetition import (
    NetworkPrior,
    distinct,
    find_repetitions,
    main_examples,
)

_DETAIL = 0.85  # a second opinion need not be as sharp as a parse
_PALETTE = [COLOURS[label] for label in (Label.WINDOW, Label.DOOR, Label.SHOP, Label.BALCONY)]
_KIND_COLOURS = dict(zip(range(1, MAX_EXAMPLES + 1), cycle(_PALETTE)))


def repeat(
    image: PathLike,
    out: PathLike | None = None,
    *,
    box: Numbers = (),
    click: Numbers = (),
    examples: PathLike | None = None,
    classes: str | Sequence[str] = (),
    merge: PathLike | None = None,
    network: bool = True,
    model: PathLike | None = None,
    vector_format: str = "gpkg",
    progress: Progress = silent,
) -> Result:
    """Find all repetitions of example elements in a rectified façade, with their true outline.

    `box` is x0, y0, x1, y1 and `click` is x, y in pixels, or a list of either. `examples` is a
    file of points or polygons on the picture, with an optional field `class`. `classes` names the
    examples in that order; the last name serves for the rest, and the default is "window".
    With no example, the main repeated elements are found unaided.

    The result has the raster `repetitions`, whose codes number the examples from 1, and the
    layers of `parse`. `merge` is a file of openings to add, less those that were found again.
    With `network` off, nothing is inferred and elements of any kind are found by their look alone.
    """
    inputs = tuple(Path(path) for path in (image, examples, merge) if path is not None)
    progress(0, "Reading the picture")
    raster = read_raster(inputs[0])
    grid, pixels = raster.grid, raster.rgb
    marks = read_marks(box, click, examples, classes, grid)
    earlier, own_fields = ([], {}) if merge is None else read_openings(flat_only(Path(merge)), grid)
    prior = NetworkPrior(
        score(inputs[0], raster, model_path(model), detail=_DETAIL).scores if network else None,
        raster.shape,
    )

    kinds = []
    with about(inputs[0]):
        given = [example_from(shape, name, pixels, prior) for shape, name in marks]
        chosen = given or main_examples(pixels, prior)
        for index, example in enumerate(chosen):
            progress(0.4 + 0.5 * index / len(chosen), "Finding repetitions")
            found = find_repetitions(pixels, example, prior)
            if marks or len(found) > 2:
                kinds.append(
                    [e for e in found if raster.valid is None or e.box.mean(raster.valid) > 0.5]
                )
    kinds = distinct(kinds)

    # A window that goes on behind its railing is truer than the part of it that repeats.
    railed = [e.element for e in earlier if e.flags["behind_balcony"]]
    plain = [e.element for e in earlier if not e.flags["behind_balcony"]]
    merged = distinct([railed, list(chain(*kinds)), plain], in_order=True)
    surveyed = _surveyed(list(chain(*merged)), {e.element.box: e.flags for e in earlier}, prior)
    layers, report = describe(surveyed, raster.shape, grid, folder_for(inputs[0], out).name)
    del layers["balconies"]
    if own_fields:
        layers |= _with_own_fields(layers, surveyed, earlier, own_fields)
    report["kinds"] = [
        {"class": kind[0].name if kind else None, "count": len(kind)} for kind in kinds
    ]
    rasters = {"repetitions": coded(_painted(kinds, raster.shape), grid, _KIND_COLOURS)}
    picture = preview.with_openings(preview.small(pixels), surveyed, raster.shape)
    return delivered(
        "repeat",
        Result(inputs, report, picture, rasters, layers, grid.crs),
        out,
        progress,
        vector_format,
    )


def _surveyed(
    elements: list[Detection], known: dict[Box, dict[str, Any]], prior: NetworkPrior
) -> Survey:
    """Number floors and columns. Only some openings were looked for, so there is no ratio."""
    storey = storey_height([element.box for element in elements]) if elements else 1
    found = survey(Layout(prior.regions(), (), tuple(elements), storey))
    return Survey(tuple(replace(o, **known.get(o.box, {})) for o in found.openings), (), 0)


def _with_own_fields(
    layers: dict[str, Layer], found: Survey, earlier: list[Earlier], fields: dict[str, type]
) -> dict[str, Layer]:
    """Give the user's fields of each merged opening to the one that lies most in its place."""
    boxes, features = stacked([o.box for o in found.openings]), layers["openings"].features
    for _, values in features:
        values.update(dict.fromkeys(fields))
    for element, _, own in earlier:
        shared = overlaps(stacked([element.box]), boxes)[0].clip(0).prod(-1)
        either = element.box.area + (boxes[:, 2:] - boxes[:, :2]).prod(1) - shared
        features[(shared / either).argmax()].properties.update(own)  # the 3D layer shares them
    names = [name for name in layers if name.startswith("openings")]
    return {name: replace(layers[name], fields={**layers[name].fields, **fields}) for name in names}


def _painted(kinds: list[list[Detection]], shape: tuple[int, int]) -> Bytes:
    codes = np.zeros(shape, np.uint8)
    for code, kind in enumerate(kinds, 1):
        for element in kind:
            rows, columns = element.box.cells
            part = codes[rows, columns]
            inside = shapely.contains_xy(
                shapely.Polygon(outline_of(element.box, element.outline)),
                np.arange(part.shape[1]) + columns.start + 0.5,
                np.arange(len(part))[:, None] + rows.start + 0.5,
            )
            part[inside] = code
    return codes
