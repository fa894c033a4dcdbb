"""Paths as users give them: one or several, files or folders of them."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from facade_gis.core.errors import InputError

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
PICTURES = (
    ".jpg", ".jpeg", ".jfif", ".jpe", ".heic", ".heif", ".avif", ".png", ".tif", ".tiff", ".webp",
    ".bmp", ".jp2", ".vrt",
)  # fmt: skip
_SIDECARS = re.compile(r"\.(aux\.xml|ovr|prj|wld|(jg|jpg|jpeg|pg|png|tf|tif|tiff)w)$", re.I)
_MOST_NAMED = 10  # skipped files in a note; the report has all


def as_paths(given: Paths) -> list[Path]:
    paths = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    for wrong in (path for path in paths if not isinstance(path, str | os.PathLike)):
        raise InputError(f"give a path here, not a {type(wrong).__name__}; save that first")
    return list(map(Path, paths))


def files_among(*given: object) -> tuple[Path, ...]:
    return tuple(Path(value) for value in given if isinstance(value, str | os.PathLike))


def listed(inputs: Paths, suffixes: Sequence[str], out: Path) -> tuple[list[Path], list[str]]:
    """Return the paths given, with each folder's own files of these kinds in its place.

    Also return the names of all else in those folders, but for `out` and what belongs to a picture.
    """
    paths, skipped = [], []
    for path in as_paths(inputs):
        if not path.is_dir():
            paths.append(path)
            continue
        inside = sorted(p for p in path.iterdir() if p.name[0] != "." and p.absolute() != out)
        wanted = {p for p in inside if p.suffix.lower() in suffixes and not p.is_dir()}
        if not wanted:
            raise InputError(f"{path}: the folder has no file that ends in {', '.join(suffixes)}")
        paths += sorted(wanted)
        others = (p for p in inside if p not in wanted and not _SIDECARS.search(p.name))
        skipped += [p.name + "/" * p.is_dir() for p in others]
    return list(dict.fromkeys(paths)), skipped


def skipped_note(skipped: list[str], wanted: str) -> list[str]:
    names = ", ".join(skipped[:_MOST_NAMED]) + " and more" * (len(skipped) > _MOST_NAMED)
    return [f"{len(skipped)} skipped, since they are not {wanted}: {names}."] * bool(skipped)
