"""One command on many pictures, or on the pictures of a wall layer."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any, cast

import pyproj
import shapely

import facade_gis
from facade_gis.arguments import BATCHED, ON_WALLS
from facade_gis.city.plans import footprints_in
from facade_gis.core.errors import InputError
from facade_gis.core.progress import Progress, silent
from facade_gis.io.folders import Folders
from facade_gis.io.paths import (
    PICTURES,
    PathLike,
    listed,
    skipped_note,
)
from facade_gis.io.reports import relative
from facade_gis.io.result import Summary
from facade_gis.io.wall_layers import WallLayer, WallRow
from facade_gis.jobs.lines import Json
from facade_gis.jobs.merging import OPENING_LAYERS, Each, Item, Job
from facade_gis.sources.inputs import model_path

_FOR_ONE = {
    "scores",
    "labels",
    "image",
    "occlusion",
    "mask",
    "corners",
    "left",
    "right",
    "base",
    "wall_id",
}


def batch(
    command: str,
    inputs: PathLike | Sequence[PathLike] = (),
    *,
    out: PathLike,
    walls: PathLike | None = None,
    crs: str | int | None = None,
    fields: Mapping[str, str] | None = None,
    pictures: PathLike | None = None,
    footprints: PathLike | None = None,
    model_crs: str | int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    each: Each | None = None,
    **options: Any,
) -> Summary:
    """Run a command with `options` on pictures and folders of them, or on a layer of `walls`.

    Each item gets its folder in `out`, beside one table of walls and one file of merged layers.
    An item that fails is listed in the report, and the rest go on. Items that are done already,
    from the same files and options, are not done again.

    A wall layer has a line for each picture, which is placed first. `crs` is for a layer that
    states none, `fields` names its columns, and `pictures` is where their paths start from.
    `footprints` turn lines the right way round; they may be a city model in `model_crs`.
    `workers` is all cores by default; `scheduler` is the address of a Dask cluster to use instead.
    """
    commands = BATCHED if walls is None else ON_WALLS
    if command not in commands:
        raise InputError(f"this batch runs one of {', '.join(commands)}, not {command!r}")
    if single := options.keys() & _FOR_ONE:
        raise InputError(f"the option {min(single)} belongs to one input, not to a batch")
    if unknown := options.keys() - signature(getattr(facade_gis, command)).parameters.keys():
        raise InputError(f"{command} has no option {min(unknown)}")
    folder = Path(out).absolute()
    given, skipped = listed(inputs, PICTURES, folder)
    if bool(given) == (walls is not None):
        raise InputError("give either pictures or a wall layer")
    requests = Requests(command, options, folder)
    if walls is None:
        sources, items = tuple(given), requests.for_pictures(given)
        remarks = {"skipped": skipped, "notes": skipped_note(skipped, "pictures")}
    else:
        layer = WallLayer(Path(walls), crs, fields, None if pictures is None else Path(pictures))
        rows = list(layer) if footprints is None else _faced(layer, Path(footprints), model_crs)
        sources, items = (Path(walls),), requests.for_walls(rows, layer.crs)
        remarks = {"notes": layer.notes}
    has_openings = command in ("parse", "vectorize")
    layers = OPENING_LAYERS if has_openings else {"walls": OPENING_LAYERS["walls"]}
    return Job(command, folder, sources, workers, scheduler, progress, each).run(
        items, layers, remarks
    )


class Requests:
    """Makes the items of one batch, each with a folder of its own."""

    def __init__(self, command: str, options: dict[str, Any], folder: Path) -> None:
        model = model_path(options.get("model"))
        self._files = [str(model.absolute())] if model else []
        self._options = options | ({"model": self._files[0]} if model else {})
        self._command, self._folder, self._names = command, folder, Folders(folder)
        self._ids: set[str] = set()

    def item(
        self, source: Path, name: str | None, done: float, files: Iterable[Path], **work: Any
    ) -> Item:
        stem = name and (re.sub(r"[^\w.{} -]", "_", name)[-100:].strip(". ") or "wall")
        folder = self._names.take(source, stem)
        wall_id = folder.name if name is None or name in self._ids else name
        self._ids.add(wall_id)
        request = {
            "command": self._command,
            "options": self._options,
            "folder": str(folder),
            "wall_id": wall_id,
            "files": [*(str(path.absolute()) for path in files), *self._files],
        }
        return Item(folder.name, done, request | work)

    def for_pictures(self, paths: list[Path]) -> Iterator[Item]:
        for number, path in enumerate(paths, 1):
            item = self.item(path, None, number / len(paths), [path], image=str(path.absolute()))
            yield replace(item, row={"picture": relative(path, self._folder)})

    def for_walls(self, rows: list[WallRow], crs: pyproj.CRS) -> Iterator[Item]:
        for number, row in enumerate(rows, 1):
            done, image = number / len(rows), row.image
            if image and row.ends:
                item = self.item(image, row.wall_id, done, [image], image=str(image.absolute()))
                request = cast(Json, item.request)
                request["placement"] = {
                    "line": [*row.ends[0], *row.ends[1]],
                    "crs": crs.to_wkt(),
                    "base_height": row.base_height,
                    "height": row.height,
                    "wall_id": request["wall_id"],
                    "building_id": row.building_id,
                }
            else:
                status = "failed" if row.problem else "no picture"
                item = Item(
                    row.wall_id or f"row-{row.number}",
                    done,
                    row={"status": status, "reason": row.problem},
                )
            item.row["building_id"], item.crs = row.building_id, crs
            item.shapes = {"walls": shapely.LineString(row.ends)} if row.ends else {}
            yield item


def _faced(layer: WallLayer, path: Path, model_crs: str | int | None) -> list[WallRow]:
    rows = list(layer)
    points = [point for row in rows for point in row.ends or ()]
    buildings = footprints_in(path, layer.crs, points, model_crs) if points else None
    for index, row in enumerate(rows):
        if buildings and row.ends:
            ends, plan = buildings.faced(row.ends)
            if plan:
                base = (
                    buildings.base_height(plan, ends)
                    if row.base_height is None
                    else row.base_height
                )
                name = row.building_id or plan.building_id
                rows[index] = replace(row, ends=ends, base_height=base, building_id=name)
    return rows
