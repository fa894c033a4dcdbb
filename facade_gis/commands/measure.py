"""Floors, sizes, totals and 3D again, after a user has edited the openings."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from facade_gis.commands._options import PathLike, VectorFormat
from facade_gis.commands._results import save_result
from facade_gis.core.arrays import Bytes
from facade_gis.core.crs import reprojected
from facade_gis.core.doubts import Doubt, doubt_report
from facade_gis.core.errors import InputError
from facade_gis.core.facade import Facade, bounds_of
from facade_gis.core.layers import Feature, Layer
from facade_gis.core.progress import Progress, silent
from facade_gis.core.wall import Wall
from facade_gis.io.corrections import corrected_files, flat_only
from facade_gis.io.edited_facades import Edited, EditedLayers
from facade_gis.io.facade_layers import PLACED_FIELDS, WALL_FIELDS, facade_layers, facade_report
from facade_gis.io.result import Result
from facade_gis.vision import preview
from facade_gis.vision.boxes import Box, storey_height
from facade_gis.vision.scores import STOREY_METRES

_COUNTS = ("windows", "doors", "shops", "inferred")
_PREVIEW_PIXELS = 800  # along the wall's longer side


def measure(
    openings: PathLike | Result,
    out: PathLike | None = None,
    *,
    vector_format: VectorFormat = "gpkg",
    progress: Progress = silent,
) -> Result:
    """Work out floors, columns, sizes, totals and 3D again from edited openings.

    Only the flat layer `openings` and the layer `walls` count, and the input is not changed. Each
    opening keeps its outline, its class, its `opening_id` and your own fields. One that you drew or
    copied gets a new id.

    Args:
        openings: The file of openings from a placed picture or a batch, or a result whose layers
            you have changed.
        out: A folder that gets one folder of results.
        vector_format: The format of the vector layers: "gpkg" or "geojson".
        progress: Is called with the share done, 0 to 1, and the name of the next step.

    Returns:
        The layers `openings`, `balconies`, `openings_3d` and `walls`, and the totals.

    Examples:
        >>> result = facade_gis.parse(facade_gis.place("house.jpg", width=14))
        >>> del result.layers["openings"].features[-1]
        >>> result.report["windows"], facade_gis.measure(result).report["windows"]
        (19, 18)
    """
    progress(0, "Reading the openings")
    if isinstance(openings, Result):
        inputs, notes = openings.inputs, list[str]()
        edited = EditedLayers.from_layers(openings.layers, openings.crs)
    else:
        inputs, (edited, notes) = (Path(openings),), _read(Path(openings))
    fields = PLACED_FIELDS | edited.own_fields
    layers = {
        "openings": Layer("Polygon", fields, []),
        "balconies": Layer("Polygon", fields, []),
        "openings_3d": Layer("Polygon Z", fields, []),
        "walls": Layer("LineString", dict(WALL_FIELDS), []),
    }
    facades = []
    for number, one in enumerate(edited.walls.values()):
        progress(0.2 + 0.7 * number / len(edited.walls), "Measuring the openings")
        values = one.row.others({"fid"})
        # A wall that nobody has seen keeps its unknown totals.
        if one.wall and (one.elements or values.get("windows") is not None):
            facades.append(facade := _facade(one, one.wall))
            own = facade_layers(facade, one.wall.to_map, edited.own_fields)
            values |= _measured(own.pop("walls").features[0].properties, edited.has_balconies)
            for name, layer in own.items():
                moved = (
                    Feature(reprojected(s, one.wall.crs, edited.crs), v) for s, v in layer.features
                )
                layers[name].features.extend(moved)
        walls = layers["walls"] = replace(
            layers["walls"], fields={**one.row.header.others({"fid"}), **layers["walls"].fields}
        )
        line = reprojected(one.row.geometry, one.wall.crs if one.wall else None, edited.crs)
        walls.features.append(Feature(line, values))

    report = _report(facades, len(edited.walls)) | {"notes": notes}
    result = Result(inputs, report, _preview(facades), {}, layers, edited.crs)
    return save_result("measure", result, out, progress, vector_format)


def _read(path: Path) -> tuple[EditedLayers, list[str]]:
    """In a batch, edits in an item's own folder take the place of its part of the merged file."""
    if not path.is_file():
        raise InputError(f"{path}: it is no file of openings")
    files, notes = corrected_files([path])
    merged, *items = (EditedLayers.from_file(flat_only(file.path)) for file in files)
    for item in items:
        merged.walls |= item.walls
        merged.own_fields |= item.own_fields
    return merged, notes


def _facade(edited: Edited, wall: Wall) -> Facade:
    row = edited.row
    balconies = [element for element in edited.elements if element.name.lower() == "balcony"]
    openings = [element for element in edited.elements if element.name.lower() != "balcony"]
    boxes = [Box(x0, -y1, x1, -y0) for x0, y0, x1, y1 in bounds_of(openings).tolist()]
    storey = row.metres("storey_height_m") or (storey_height(boxes) if boxes else STOREY_METRES)
    doubts = (Doubt("earlier", row.text("reason") or "It needs a look."),) * row.flag("needs_look")
    area, seen = row.figure("wall_area_m2"), row.figure("seen")
    return Facade(wall.wall_id, wall, openings, balconies, storey, 0, area, seen, doubts)


def _measured(values: dict[str, Any], has_balconies: bool) -> dict[str, Any]:
    """Return the fields of a wall's row that are computed. The others stay as the user has them."""
    kept = {"reason", "picture", "object_id", *["balconies"] * (not has_balconies)}
    return {name: value for name, value in values.items() if name not in kept}


def _report(facades: list[Facade], walls: int) -> dict[str, Any]:
    if len(facades) == walls == 1:
        return facade_report(facades[0])
    totals = [facade.totals() for facade in facades]
    doubts = [Doubt(code, f"{f.wall_id}: {text}") for f in facades for code, text in f.doubts]
    counts = {key: sum(total[key] for total in totals) for key in _COUNTS}
    return {"items": walls} | counts | doubt_report(doubts)


def _preview(facades: list[Facade]) -> Bytes:
    """Draw the wall with the most openings."""
    facade = max(facades, key=lambda facade: len(facade.openings), default=None)
    if not (facade and facade.wall):
        return np.full((1, 1, 3), 255, np.uint8)
    size = np.array([facade.wall.height, facade.wall.length])
    rows, columns = np.ceil(size * _PREVIEW_PIXELS / size.max()).astype(int).tolist()
    canvas = np.full((rows, columns, 3), 255, np.uint8)
    preview.draw_facade(canvas, facade, ~facade.wall.from_pixels(canvas.shape), (rows, columns))
    return canvas
