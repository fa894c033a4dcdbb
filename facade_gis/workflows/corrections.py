"""Which file holds a user's corrections, when a result has the same openings in several."""

from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path

from facade_gis.city.sheets import OpeningsFile
from facade_gis.errors import InputError
from facade_gis.geo.tables import split_layer
from facade_gis.geo.vectors import edited_layers
from facade_gis.jobs.merging import is_batch
from facade_gis.workflows.records import has_corrections, read_record
from facade_gis.workflows.reports import read_report
from facade_gis.workflows.staging import REPORT, renamed

_PACKAGE = "openings.gpkg"
_NAMES = (_PACKAGE, "openings.geojson", "openings_3d.geojson")


def corrected_files(given: list[Path]) -> tuple[list[OpeningsFile], list[str]]:
    """Return what to read for these files of openings, and notes on edits that lie elsewhere."""
    files, notes = [], []
    for path in dict.fromkeys(given):
        if split_layer(path)[1] or path.name not in _NAMES:
            files.append(_with_layer(path))
            continue
        own = _in_items(path) if path.name == _PACKAGE and is_batch(path.parent) else {}
        files += [
            _with_layer(path)._replace(skipped=frozenset(own)),
            *(_with_layer(file)._replace(has_totals=False) for file in own.values()),
        ]
        notes += [f"Your edits of {file} were used for its wall." for file in own.values()]
        notes += [
            f"Your edits of {other} were not used; to use them, give that file as the openings."
            for other in _edited_copies(path)
            if other not in given
        ]
    return files, notes


def corrected_example(folder: Path) -> Path:
    """Return the flat openings of a folder of results: those that were edited, or the newest."""
    own = [folder / name for name in _NAMES[:2]]
    if read_record(folder).get(_PACKAGE, ("",))[0] == "repeat":  # it has only some of them
        own.append(renamed(own[0], "parse"))
    own = list(filter(Path.exists, own)) or own[:1]
    merged = [folder.parent / _PACKAGE] * is_batch(folder.parent)
    edited = list(filter(has_corrections, own)) or list(filter(has_corrections, merged))
    edited = edited or [kept for path in (*merged, *own) for kept in _kept_edits(path)][-1:]
    if len(edited) > 1:
        raise InputError(f"both {edited[0]} and {edited[1].name} were edited; remove one of them")
    if edited and _with_layer(edited[0]).layer:
        raise InputError(f"{edited[0]}: make your corrections in the layer openings, not in 3D")
    parsed = [path for path in own if path.name == renamed(Path(_PACKAGE), "parse").name]
    return (edited or parsed or sorted(own, key=_age))[0]


def _age(path: Path) -> float:
    return -path.stat().st_mtime if path.exists() else 0


def _with_layer(path: Path) -> OpeningsFile:
    """Read the 3D layer of a GeoPackage if that is the one that was edited."""
    edited = edited_layers(path) or set()
    if {"openings", "openings_3d"} <= edited:
        raise InputError(
            f"{path}: both its layers openings and openings_3d were edited; name the one to use, "
            f'as in "{path.name}|layername=openings"'
        )
    in_3d = "openings_3d" in edited and "openings" not in edited
    return OpeningsFile(*split_layer(path)) if not in_3d else OpeningsFile(path, "openings_3d")


def _in_items(merged: Path) -> dict[str, Path]:
    """Return the edited files in a batch's subfolders, by the id of their wall."""
    found = {}
    for folder in sorted(filter(Path.is_dir, merged.parent.iterdir())):
        if file := next(filter(has_corrections, (folder / name for name in _NAMES)), None):
            if has_corrections(merged):
                raise InputError(
                    f"both {merged} and {file} were edited; make all corrections in the first, "
                    "and move the second away"
                )
            reports = map(read_report, (folder / REPORT, renamed(folder / REPORT, "parse")))
            found[next((r["wall_id"] for r in reports if "wall_id" in r), folder.name)] = file
    return found


def _edited_copies(path: Path) -> Iterator[Path]:
    """Yield the edited files that have the same openings: beside it, or for its whole batch."""
    batch = path.absolute().parent.parent
    others = [path.with_name(name) for name in _NAMES if name != path.name]
    others += [batch / _PACKAGE] * is_batch(batch)
    yield from filter(has_corrections, others)
    if not has_corrections(path):
        yield from _kept_edits(path)


def _kept_edits(path: Path) -> list[Path]:
    """Return the edits of a file that later runs have moved aside, the newest last."""
    return list(takewhile(Path.exists, (renamed(path, f"edited-{n}") for n in count(1))))
