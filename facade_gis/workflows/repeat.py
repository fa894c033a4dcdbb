"""One element in, all its repetitions out."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from facade_gis.arrays import Array, Bytes
from facade_gis.classes import COLOURS, Label, label_named
from facade_gis.errors import InputError
from facade_gis.geo.grid import Grid
from facade_gis.geo.rasters import coded, read_raster
from facade_gis.geo.vectors import read_features
from facade_gis.methods.boxes import Box, Element, outline_of, storey_height
from facade_gis.methods.openings import Survey, survey
from facade_gis.methods.parsing import Layout
from facade_gis.methods.repetition import (
    Example,
    Witness,
    distinct,
    example_at,
    find_repetitions,
    main_examples,
)
from facade_gis.workflows import preview
from facade_gis.workflows.features import describe
from facade_gis.workflows.inputs import about, score
from facade_gis.workflows.result import PathLike, Progress, Result, delivered, folder_for, silent

MAX_EXAMPLES = 20
_DETAIL = 0.75  # a second opinion need not be as sharp as a parse
_LEAST_SIDE = 4  # pixels
KIND_COLOURS = {
    kind: (
        COLOURS[Label.WINDOW],
        COLOURS[Label.DOOR],
        COLOURS[Label.SHOP],
        COLOURS[Label.BALCONY],
        (230, 0, 150),
    )[(kind - 1) % 5]
    for kind in range(1, MAX_EXAMPLES + 1)
}
Numbers = Sequence[float] | Sequence[Sequence[float]]
#: A shape in pixels of the upright picture, and its class if it came with one.
Marked = tuple[shapely.Geometry, str | None]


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
    grid, pixels = raster.grid, raster.rgb()
    marks = _marks(box, click, examples, grid)
    with about(inputs[0]):
        boxes = [_checked(shape, raster.shape) for shape, _ in marks]
    earlier, known = ([], {}) if merge is None else _earlier(Path(merge), grid)
    witness = Witness(
        score(inputs[0], raster, pixels, _DETAIL).scores if network else None, raster.shape
    )

    names = [classes] if isinstance(classes, str) else list(classes)
    kinds = []
    with about(inputs[0]):
        chosen = [
            _example(
                shape,
                bounds,
                name or (names[min(index, len(names) - 1)] if names else "window"),
                pixels,
                witness,
            )
            for index, ((shape, name), bounds) in enumerate(zip(marks, boxes, strict=True))
        ] or main_examples(pixels, witness)
        for index, example in enumerate(chosen):
            progress(0.4 + 0.5 * index / len(chosen), "Finding repetitions")
            found = find_repetitions(pixels, example, witness)
            if marks or len(found) > 2:
                kinds.append(
                    [e for e in found if raster.valid is None or e.box.mean(raster.valid) > 0.5]
                )
    kinds = distinct(kinds)

    # A window that goes on behind its railing is truer than the part of it that repeats.
    railed = [element for element in earlier if known[element.box]["behind_balcony"]]
    plain = [element for element in earlier if not known[element.box]["behind_balcony"]]
    merged = distinct([railed, list(chain(*kinds)), plain], in_order=True)
    surveyed = _surveyed(list(chain(*merged)), known, witness)
    layers, report = describe(surveyed, raster.shape, grid, folder_for(inputs[0], out).name)
    del layers["balconies"]
    report["kinds"] = [
        {"class": kind[0].name if kind else None, "count": len(kind)} for kind in kinds
    ]
    rasters = {"repetitions": coded(_painted(kinds, raster.shape), grid, KIND_COLOURS)}
    picture = preview.with_openings(preview.small(pixels), surveyed, raster.shape)
    return delivered(
        Result(inputs, report, picture, rasters, layers, grid.crs), out, progress, vector_format
    )


def _rows(values: Numbers, width: int, form: str) -> Array:
    try:
        rows = np.array(values, float, ndmin=2)
    except ValueError as error:
        raise InputError(form) from error
    if rows.size and (rows.shape[1:] != (width,) or not np.isfinite(rows).all()):
        raise InputError(form)
    return rows.reshape(-1, width)


def _marks(box: Numbers, click: Numbers, examples: PathLike | None, grid: Grid) -> list[Marked]:
    marks: list[Marked] = [
        (shapely.box(*row), None) for row in _rows(box, 4, "a box is four numbers: x0, y0, x1, y1")
    ]
    marks += [(shapely.Point(row), None) for row in _rows(click, 2, "a click is two numbers: x, y")]
    if examples is not None:
        drawn = read_features(Path(examples), grid)
        if not drawn:
            raise InputError(f"{examples}: it holds no example")
        marks += [(shape, _class_of(values)) for shape, values in drawn]
    if len(marks) > MAX_EXAMPLES:
        raise InputError(
            f"one example of each kind is enough; {len(marks)} are over the limit of {MAX_EXAMPLES}"
        )
    return marks


def _class_of(values: dict[str, Any]) -> str | None:
    return str(values.get("class") or "").strip() or None


def _checked(shape: shapely.Geometry, size: tuple[int, int]) -> Box:
    bounds = Box(*shape.bounds)
    if not (0 <= bounds.centre[0] <= size[1] and 0 <= bounds.centre[1] <= size[0]):
        raise InputError(
            f"the example lies outside the picture, which is {size[1]} x {size[0]} pixels"
        )
    bounds = bounds.clipped(size)
    if shapely.get_dimensions(shape) and min(bounds.width, bounds.height) < _LEAST_SIDE:
        raise InputError(
            f"the example has no area; it must be at least {_LEAST_SIDE} pixels each way"
        )
    if shapely.get_dimensions(shape) == 2 and shape.area < 0.15 * bounds.area:
        raise InputError("the example is a sliver; draw it around the whole element")
    return bounds


def _example(
    shape: shapely.Geometry, bounds: Box, name: str, image: Bytes, witness: Witness
) -> Example:
    # A box drawn north-up on a rotated picture fits nothing, but still points at the element.
    askew = shape.area > 0.99 * shape.oriented_envelope.area and shape.area < 0.85 * bounds.area
    if askew or not shapely.get_dimensions(shape):
        return Example(example_at(image, *bounds.centre, witness), name)
    return Example(bounds, name, _outline(shape, bounds))


def _outline(shape: shapely.Geometry, bounds: Box) -> Array | None:
    """Return a polygon in fractions of its box, or None if it is that box."""
    if not 0 < shape.area < 0.98 * bounds.area:
        return None
    ring = max(shapely.get_parts(shape), key=lambda part: part.area).exterior
    return (np.array(ring.coords[:-1]) - bounds[:2]) / (bounds.width, bounds.height)


def _earlier(path: Path, grid: Grid) -> tuple[list[Element], dict[Box, dict[str, Any]]]:
    """Read openings back as elements, and for each box what only `parse` could tell."""
    elements, known = [], {}
    for shape, values in read_features(path, grid):
        bounds, name = Box(*shape.bounds), _class_of(values) or "window"
        if not shape.area or bounds.clipped(grid.upright_shape).area <= 0:
            raise InputError(f"{path}: not all of it is polygons that lie on this picture")
        outline, stated = _outline(shape, bounds), values.get("confidence")
        corners = None if outline is None else tuple(map(tuple, outline.tolist()))
        confidence = float(stated) if isinstance(stated, np.number) and np.isfinite(stated) else 1
        flags = {
            key: bool(values.get(key) == 1) for key in ("inferred", "behind_balcony", "in_roof")
        }
        elements.append(
            Element(label_named(name), bounds, confidence, flags["inferred"], name, corners)
        )
        known[bounds] = flags
    return elements, known


def _surveyed(
    elements: list[Element], known: dict[Box, dict[str, Any]], witness: Witness
) -> Survey:
    """Number floors and columns. Only some openings were looked for, so there is no ratio."""
    storey = storey_height([element.box for element in elements]) if elements else 1
    found = survey(Layout(witness.regions(), (), tuple(elements), storey))
    return Survey(tuple(replace(o, **known.get(o.box, {})) for o in found.openings), (), 0)


def _painted(kinds: list[list[Element]], shape: tuple[int, int]) -> Bytes:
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
