"""Files that appear whole or not at all."""

import logging
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from facade_gis.errors import OutputError
from facade_gis.geo.vectors import was_edited

_PARTIAL = ".partial-"
REPORT = "report.json"


@contextmanager
def staged(folder: Path, inputs: Iterable[Path], owner: str) -> Iterator[Path]:
    """Yield a folder whose files move into `folder` at the end, reports last.

    What a killed run of the same `owner` left behind is removed.
    """
    prefix, is_new = f"{_PARTIAL}{owner}-", not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for left in () if is_new else [p for p in folder.iterdir() if p.name.startswith(prefix)]:
            shutil.rmtree(left, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=prefix, dir=folder) as staging:
            yield Path(staging)
            _publish(Path(staging), folder, list(inputs))
    except OSError as error:
        raise OutputError(
            f"{folder}: cannot write the results: {error.strerror or error}"
        ) from error
    finally:
        with suppress(OSError):
            if is_new:
                folder.rmdir()  # only succeeds if nothing was written


def protect(inputs: Iterable[Path], targets: Iterable[Path]) -> None:
    for target in filter(Path.exists, targets):
        if any(path.exists() and target.samefile(path) for path in inputs):
            raise OutputError(
                f"{target}: the result would replace this input; choose another output folder"
            )


def _keep_edits(path: Path) -> None:
    """Move a user's corrections out of the way, to `<stem>.edited-1.gpkg` and so on."""
    if path.suffix == ".gpkg" and was_edited(path):
        names = (path.with_suffix(f".edited-{number}.gpkg") for number in count(1))
        kept = next(name for name in names if not name.exists())
        for end in ("", "-wal"):
            with suppress(FileNotFoundError):
                Path(f"{path}{end}").rename(f"{kept}{end}")
        logging.getLogger("facade_gis").warning("Your edits of %s are now in %s", path, kept.name)


def _publish(staging: Path, folder: Path, inputs: list[Path]) -> None:
    files = (path.relative_to(staging) for path in staging.rglob("*") if path.is_file())
    names = sorted(files, key=lambda name: (name.name.endswith(REPORT), -len(name.parts)))
    protect(inputs, (folder / name for name in names))
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        _keep_edits(folder / name)
        # What GDAL kept beside the old file would be applied to the new one.
        for sidecar in (".aux.xml", ".ovr", "-wal", "-shm"):
            (folder / f"{name}{sidecar}").unlink(missing_ok=True)
        (staging / name).replace(folder / name)
