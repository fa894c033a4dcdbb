"""LoD2 in, LoD3 out."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import shapely

from facade_gis.city.crs_names import stated_crs
from facade_gis.city.enriching import Enricher
from facade_gis.city.extrusion import extrude
from facade_gis.city.files import is_model, models_in, open_model
from facade_gis.city.frames import frames_of
from facade_gis.city.model import Building, CityFile
from facade_gis.city.report import LAYERS, SURFACES, EnrichmentReport
from facade_gis.city.sheets import Openings
from facade_gis.city.storage import Links, ModelFile
from facade_gis.city.survey import Neighbourhood, all_sides, why_no_walls
from facade_gis.commands.batch import Requests
from facade_gis.commands.walls import listed_models, textured_items, unpacked
from facade_gis.core.crs import reprojected
from facade_gis.core.errors import InputError, OutputError
from facade_gis.core.progress import Progress, silent, within
from facade_gis.io.corrections import corrected_files
from facade_gis.io.paths import PathLike, as_paths, skipped_note
from facade_gis.io.reports import write_report
from facade_gis.io.result import Summary, write_preview
from facade_gis.io.staging import REPORT, protect, staged
from facade_gis.io.tables import split_layer
from facade_gis.io.vectors import packaged
from facade_gis.io.wall_layers import WallLayer, WallRow
from facade_gis.jobs.merging import Job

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
    model_crs: str | int | None = None,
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
    buildings to the report as 3D polygons. `model_crs` is for a model that names no CRS, or a
    wrong one. The other options are those of `batch`.
    Beside the model go a report and what was found in the pictures.
    """
    if walls is not None and openings is not None:
        raise InputError("give either a wall layer or openings, not both")
    if not 0 <= recess <= MAX_RECESS:
        raise InputError(f"the recess must be 0 to {MAX_RECESS} m")
    target, crs_name = Path(out).absolute(), stated_crs(model_crs)
    paths, skipped = listed_models(city, target)
    tiled = _is_tiled(city, paths)
    if not tiled and target.is_dir():
        raise OutputError(f"{target} is a folder; name the file to write")
    folder, prefix = (target, "") if tiled else (target.parent, f"{target.stem}.")
    given = [] if openings is None else as_paths(openings)
    inputs = (*paths, *(split_layer(p)[0] for p in [*given, *([Path(walls)] if walls else [])]))
    protect(inputs, [target, folder / f"{prefix}report.gpkg"])
    checked, notes = corrected_files(given)
    notes += skipped_note(skipped, "city models")

    with ExitStack() as stack:
        staging = stack.enter_context(staged(folder, inputs, "enrich", prefix))
        progress(0, "Reading the model")
        failed: list[dict[str, str]] = []
        if tiled or is_model(paths[0]):
            files = unpacked(paths, folder / f"{prefix}textures", "enrich")
            models = _opened(files, crs_name, failed if tiled else None)
        else:
            if walls is None and openings is None:
                raise InputError(f"{paths[0]}: footprints have no textures; give walls or openings")
            raised = Path(stack.enter_context(tempfile.TemporaryDirectory()), "model.json")
            failed += extrude(paths[0], raised, fields, crs_name or crs)
            # The model now supplies these to the walls.
            fields = {
                k: v for k, v in (fields or {}).items() if k not in ("base_height", "building_id")
            }
            models = [open_model(raised)]
        names = [model.file.name if tiled else target.name for model in models]
        _check_names(models, names)
        protect(inputs, [folder / name for name in names])
        neighbours, share = Neighbourhood(models, frames_of(models)), 0.0
        frames = neighbours.frames

        if openings is None:
            share, found = 0.85, folder / f"{prefix}walls"
            requests = Requests("parse", {"model": model}, found)
            if walls is None:
                items = textured_items(neighbours, requests)
            else:
                home = None if pictures is None else Path(pictures)
                layer = WallLayer(Path(walls), crs, fields, home, frames.crs)
                items = requests.for_walls(_on_model(layer, neighbours), layer.crs)
                notes += layer.notes
            job = Job("parse", found, inputs, workers, scheduler, within(progress, 0, share))
            read = job.run(items).report
            failed += read["failed"]
            checked, remarks = corrected_files([found / "openings.gpkg"])
            notes += remarks
            if doubted := walls and read["needs_look"] - len(read["failed"]):
                notes.append(f"Look at {doubted} of the pictures; {found.name}/walls.csv says why.")

        source = Openings(checked, frames.crs, inferred=inferred)
        enricher = Enricher(source, neighbours, recess, lod3_only)
        with packaged(
            staging / f"{prefix}report.gpkg", LAYERS | (SURFACES if surfaces else {})
        ) as package:
            account = EnrichmentReport(package, frames, surfaces=surfaces)
            targets = [staging / name for name in names]
            _cut(enricher, account, targets, folder, within(progress, share, 0.98))
            report = account.closed(source)
        report["failed"] = failed
        if not report["enriched"] and next(all_sides(models, frames), None) is None:
            notes.append(why_no_walls(models, frames))
        report["notes"] += frames.notes + notes
        write_preview(staging / f"{prefix}preview.png", account.preview())
        write_report(staging / f"{prefix}{REPORT}", folder, paths[0], report)
    return Summary(folder, report)


def _cut(
    enricher: Enricher,
    account: EnrichmentReport,
    targets: list[Path],
    folder: Path,
    progress: Progress,
) -> None:
    """Write each tile to its target, with links that will lead from `folder`."""
    models = enricher.neighbours.models
    total = sum(model.count for model in models)

    def edit(building: Building) -> None:
        account.add(enricher.enrich(building))
        progress(account.buildings / max(total, account.buildings), "Cutting openings")

    for tile, target in zip(models, targets, strict=True):
        tile.rewrite(target, edit, Links(tile.file, folder, account.missing))


def _is_tiled(city: PathLike | Sequence[PathLike], paths: list[Path]) -> bool:
    given = as_paths(city)
    return len(given) > 1 or given[0].is_dir() or len(models_in(paths[0])) > 1


def _opened(
    files: list[ModelFile], crs_name: str | None, failed: list[dict[str, str]] | None
) -> list[CityFile]:
    """Open the tiles. One that is malformed costs only itself, if there is a list for that."""
    models = []
    for file in files:
        try:
            models.append(open_model(file, crs_name))
        except InputError as error:
            if failed is None or len(failed) == len(files) - 1:
                raise
            failed.append({"item": file.name, "error": str(error)})
    return models


def _check_names(models: list[CityFile], names: list[str]) -> None:
    if len(set(names)) < len(names):
        raise InputError("two tiles have the same file name")
    for model, name in zip(models, names, strict=True):
        suffix = Path(name).suffix.lower()
        if suffix and suffix not in (*model.suffixes, Path(model.file.name).suffix.lower()):
            raise InputError(
                f"{name}: a model keeps its format, so end the name in {model.suffixes[0]}"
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
