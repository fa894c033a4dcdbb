"""Which file holds a user's corrections, when a result has the same openings in several."""

from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

from facade_gis.core.errors import InputError
from facade_gis.io.folders import is_batch
from facade_gis.io.records import has_corrections, read_record
from facade_gis.io.reports import read_report
from facade_gis.io.staging import REPORT, renamed
from facade_gis.io.tables import split_layer
from facade_gis.io.vectors import edited_layers

_PACKAGE = "openings.gpkg"
_FLAT, _UPRIGHT, _WALLS = "openings.geojson", "openings_3d.geojson", "walls.geojson"
_PARSED = renamed(Path(_PACKAGE), "parse").name  # after `repeat` into the same folder
_NAMES = (_PACKAGE, _PARSED, _FLAT, _UPRIGHT)


class OpeningsFile(NamedTuple):
    """A file, perhaps with the `layer` to read, less the openings of the walls that are `skipped`.

    Without `has_totals`, another file says what was seen of its walls.
    """

    path: Path
    layer: str | None = None
    skipped: frozenset[str] = frozenset()
    has_totals: bool = True


def corrected_files(given: list[Path]) -> tuple[list[OpeningsFile], list[str]]:
    """Return what to read for these files of openings, and notes on edits that lie elsewhere."""
    files, notes = [], []
    for name in dict.fromkeys(given):
        file = OpeningsFile(*split_layer(name)) if split_layer(name)[1] else layer_to_read(name)
        path, own = file.path, {}
        if path.name == _PACKAGE and is_batch(path.parent):
            own = _in_items(path)
            notes += [f"Your edits of {edited} were used for its wall." for edited in own.values()]
        files.append(file._replace(skipped=frozenset(own)))
        files += [layer_to_read(edited)._replace(has_totals=False) for edited in own.values()]
        if path.name in _NAMES:
            unused = [other for other in _edited_copies(path) if other not in given]
            notes += [f"Your edits of {other} were not used; {_advice(other)}." for other in unused]
    return files, notes


def corrected_example(folder: Path) -> Path:
    """Return the flat openings of a folder of results: those that were edited, or the newest."""
    own = [path for name in (_PACKAGE, _PARSED, _FLAT) if (path := folder / name).exists()]
    merged = [folder.parent / _PACKAGE] * is_batch(folder.parent)
    edited = list(filter(has_corrections, own)) or list(filter(has_corrections, merged))
    edited = edited or [kept for path in (*merged, *own) for kept in _kept_edits(path)][-1:]
    if len(edited) > 1:
        raise InputError(f"both {edited[0]} and {edited[1].name} were edited; remove one of them")
    if read_record(folder).get(_PACKAGE, ("",))[0] == "repeat":  # it has only some of them
        own = [path for path in own if path.name != _PACKAGE]
    return flat_only((edited or sorted(own, key=_age) or [folder / _PACKAGE])[0])


def flat_only(path: Path) -> Path:
    """Refuse to read a file's flat openings if its corrections were made in 3D."""
    in_3d = path.name == _FLAT and has_corrections(path.with_name(_UPRIGHT))
    if layer_to_read(path).layer or (in_3d and not has_corrections(path)):
        raise InputError(f"{path}: make your corrections in the layer openings, not in openings_3d")
    return path


def _age(path: Path) -> float:
    return -path.stat().st_mtime if path.exists() else 0


def layer_to_read(path: Path) -> OpeningsFile:
    """Choose the 3D layer of a GeoPackage if that is the one that was edited."""
    edited = edited_layers(path) or set()
    if "openings_3d" not in edited:
        return OpeningsFile(path)
    if others := edited & {"openings", "walls"}:
        raise InputError(
            f"{path}: both its layers {min(others)} and openings_3d were edited; name the one to "
            f'use, as in "{path.name}|layername=openings"'
        )
    return OpeningsFile(path, "openings_3d")


def _in_items(merged: Path) -> dict[str, Path]:
    """Return the edited files in a batch's subfolders, by the id of their wall."""
    found = {}
    for folder in _items(merged):
        files = [path for name in _NAMES if has_corrections(path := folder / name)]
        files += [folder / _FLAT] * has_corrections(folder / _WALLS)
        if files and has_corrections(merged):
            raise InputError(
                f"both {merged} and {files[0]} were edited; make all corrections in the first, "
                "and move the second away"
            )
        if files:
            reports = map(read_report, (folder / REPORT, renamed(folder / REPORT, "parse")))
            found[next((r["wall_id"] for r in reports if "wall_id" in r), folder.name)] = files[0]
    return found


def _items(merged: Path) -> list[Path]:
    return sorted(filter(Path.is_dir, merged.parent.iterdir())) if is_batch(merged.parent) else []


def _edited_copies(path: Path) -> Iterator[Path]:
    """Yield the edited files that have the same openings or walls, but are not read with these."""
    batch = path.absolute().parent.parent
    names = (*_NAMES, "walls.csv", *[_WALLS] * (path.suffix == ".gpkg"))
    others = [path.with_name(name) for name in names if name != path.name]
    yield from filter(has_corrections, others + [batch / _PACKAGE] * is_batch(batch))
    own = (folder / name for folder in _items(path) for name in (_PACKAGE, _FLAT))
    for current in (path, *own):
        if (kept := _kept_edits(current)) and not has_corrections(current):
            yield kept[-1]


def _advice(unused: Path) -> str:
    if unused.name.startswith("walls"):
        return "edit the layer walls of the file that you gave instead"
    return "to use them, give that file as the openings"


def _kept_edits(path: Path) -> list[Path]:
    """Return the edits of a file that later runs have moved aside, the newest last."""
    return list(takewhile(Path.exists, (renamed(path, f"edited-{n}") for n in count(1))))
