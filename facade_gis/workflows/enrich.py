"""LoD2 in, LoD3 out."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import shapely

from facade_gis.city.enriching import Enricher
from facade_gis.city.extrusion import extrude
from facade_gis.city.files import SUFFIXES, is_model, open_model, relinked
from facade_gis.city.model import Building, CityFile
from facade_gis.city.sheets import Openings
from facade_gis.city.survey import Neighbourhood
from facade_gis.errors import InputError, OutputError
from facade_gis.geo.vectors import packaged, reprojected
from facade_gis.geo.wall_layers import WallLayer, WallRow
from facade_gis.jobs.merging import Job
from facade_gis.workflows.account import LAYERS, SURFACES, Account
from facade_gis.workflows.batch import Requests, listed
from facade_gis.workflows.result import (
    PathLike,
    Progress,
    Summary,
    as_paths,
    silent,
    within,
    write_preview,
    write_report,
)
from facade_gis.workflows.staging import REPORT, protect, staged
from facade_gis.workflows.walls import neighbourhood, textured_items

MAX_RECESS = 0.5


def enrich(
    city: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    walls: PathLike | None = None,
    openings: PathLike | Sequence[PathLike] | None = None,
    recess: float = 0,
    inferred: bool = True,
    lod3_only: bool = False,
    surfaces: bool = False,
    crs: str | int | None = None,
    fields: Mapping[str, str] | None = None,
    pictures: PathLike | None = None,
    model: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Summary:
    """Cut windows and doors into a CityJSON or CityGML model, and write it to the file `out`.

    They come from the model's own textures, or from the pictures of a layer of `walls`, or from
    files of `openings` that the user has checked. `city` may also be footprints with heights, which
    gives CityJSON; or several tiles or a folder of them, and `out` is then a folder.

    `recess` sets openings back by this many metres. With `inferred` off, hidden openings are left
    out. `lod3_only` drops the lower levels of each building that got LoD3. `surfaces` adds those
    buildings to the report as 3D polygons. The other options are those of `batch`.
    Beside the model go a report and what was found in the pictures.
    """
    if walls is not None and openings is not None:
        raise InputError("give either a wall layer or openings, not both")
    if not 0 <= recess <= MAX_RECESS:
        raise InputError(f"the recess must be 0 to {MAX_RECESS} m")
    paths, target = listed(city, SUFFIXES), Path(out).absolute()
    tiled = _is_tiled(city)
    if not paths:
        raise InputError("give a city model")
    if not tiled and target.is_dir():
        raise OutputError(f"{target} is a folder; name the file to write")
    folder, prefix = (target, "") if tiled else (target.parent, f"{target.stem}.")
    names = {path: path.name if tiled else target.name for path in paths}
    if len(set(names.values())) < len(names):
        raise InputError("two tiles have the same file name")
    checked = [] if openings is None else as_paths(openings)
    inputs = (*paths, *checked, *([] if walls is None else [Path(walls)]))
    protect(inputs, [folder / name for name in (*names.values(), f"{prefix}report.gpkg")])

    with ExitStack() as stack:
        progress(0, "Reading the model")
        failed: list[dict[str, str]] = []
        if tiled or is_model(paths[0]):
            models = _opened(paths, failed if tiled else None)
        else:
            if walls is None and openings is None:
                raise InputError(f"{paths[0]}: footprints have no textures; give walls or openings")
            raised = Path(stack.enter_context(tempfile.TemporaryDirectory()), "model.json")
            failed += extrude(paths[0], raised, fields, crs)
            # The model now supplies these to the walls.
            fields = {
                k: v for k, v in (fields or {}).items() if k not in ("base_height", "building_id")
            }
            models, names = [open_model(raised)], {raised: target.name}
        _check_suffixes(models, names)
        neighbours, share = neighbourhood(models), 0.0
        frames, notes = neighbours.frames, []

        if openings is None:
            share, found = 0.85, folder / f"{prefix}walls"
            requests = Requests("parse", {"model": model}, found)
            if walls is None:
                items = textured_items(neighbours, requests)
            else:
                home = None if pictures is None else Path(pictures)
                layer = WallLayer(Path(walls), crs, fields, home, frames.crs)
                items = requests.for_walls(_on_model(layer, neighbours), layer.crs)
            job = Job(found, inputs, workers, scheduler, within(progress, 0, share))
            read = job.run(items).report
            failed += read["failed"]
            if doubted := walls and read["needs_look"] - len(read["failed"]):
                notes.append(f"Look at {doubted} of the pictures; {found.name}/walls.csv says why.")
            checked = [found / "openings.gpkg"]

        source = Openings(checked, frames.crs, inferred=inferred, may_float=not share)
        enricher = Enricher(source, neighbours, recess, lod3_only)
        staging = stack.enter_context(staged(folder, inputs, prefix or "tiles"))
        with packaged(
            staging / f"{prefix}report.gpkg", LAYERS | (SURFACES if surfaces else {})
        ) as package:
            account = Account(package, frames, surfaces=surfaces)
            targets = {tile.path: staging / names[tile.path] for tile in models}
            _cut(enricher, account, targets, folder, within(progress, share, 0.98))
            report = account.closed(source) | {"failed": failed}
            report["notes"] += notes
        write_preview(staging / f"{prefix}preview.png", account.preview())
        write_report(staging / f"{prefix}{REPORT}", paths[0], report)
    return Summary(folder, report)


def _cut(
    enricher: Enricher,
    account: Account,
    targets: dict[Path, Path],
    folder: Path,
    progress: Progress,
) -> None:
    """Write each tile to its target, with links that will lead from `folder`."""
    models = enricher.neighbours.models
    total = sum(model.count for model in models)

    def edit(building: Building) -> None:
        account.add(enricher.enrich(building))
        progress(account.buildings / max(total, account.buildings), "Cutting openings")

    for tile in models:
        relink = partial(relinked, model=tile.path, folder=folder)
        tile.rewrite(targets[tile.path], edit, partial(account.linked, tile.path, relink))


def _is_tiled(city: PathLike | Sequence[PathLike]) -> bool:
    given = as_paths(city)
    return len(given) > 1 or any(path.is_dir() for path in given)


def _opened(paths: list[Path], failed: list[dict[str, str]] | None) -> list[CityFile]:
    """Open the tiles. One that is malformed costs only itself, if there is a list for that."""
    models = []
    for path in paths:
        try:
            models.append(open_model(path))
        except InputError as error:
            if failed is None or len(failed) == len(paths) - 1:
                raise
            failed.append({"item": path.name, "error": str(error)})
    return models


def _check_suffixes(models: list[CityFile], names: dict[Path, str]) -> None:
    for model in models:
        suffix = Path(names[model.path]).suffix.lower()
        if suffix and suffix not in (*model.suffixes, model.path.suffix.lower()):
            raise InputError(
                f"{names[model.path]}: a model keeps its format, so end the name in "
                f"{model.suffixes[0]}"
            )


def _on_model(layer: WallLayer, neighbours: Neighbourhood) -> list[WallRow]:
    rows = []
    for row in layer:
        if row.ends:
            left, right = reprojected(
                shapely.LineString(row.ends), layer.crs, neighbours.frames.crs
            ).coords
            row = neighbours.completed(row, (left, right))
        rows.append(row)
    return rows
