"""Files that appear whole or not at all, and never in place of the user's work."""

import errno
import json
import logging
import os
import re
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from facade_gis.core.errors import DiskFull, OutputError
from facade_gis.io.records import Entry, digest, read_record, record_name
from facade_gis.io.vectors import edited_layers

REPORT = "report.json"
_SIDECARS = (".aux.xml", ".ovr", "-wal", "-shm", "-journal")
_PATIENCE = 3  # seconds; writing one picture's results takes far less, and a batch far more
_NO_ROOM = 1 << 20  # free bytes below which GDAL's and SQLite's vague errors mean a full disk
_log = logging.getLogger("facade_gis")


@contextmanager
def staged(folder: Path, inputs: Iterable[Path], command: str, prefix: str = "") -> Iterator[Path]:
    """Yield a folder whose files move into `folder` at the end, all of them or none.

    Runs can share a folder at the same time if their files' names have a different `prefix`.
    """
    staging, is_new = folder / f".partial-{prefix}files", not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder / f".partial-{prefix}lock"):
            shutil.rmtree(staging, ignore_errors=True)  # left by a run that was killed
            try:
                (staging / "new").mkdir(parents=True)
                yield staging / "new"
                _Publisher(staging, folder, command, prefix).publish(list(inputs))
            except (OSError, sqlite3.OperationalError) as error:
                raise write_error(folder, error) from error  # while the disk is still full
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise write_error(folder, error) from error
    finally:
        with suppress(OSError):
            if is_new:
                folder.rmdir()  # only succeeds if nothing was written


def write_error(folder: Path, error: Exception) -> OutputError:
    full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    with suppress(OSError):
        full |= "disk is full" in str(error) or shutil.disk_usage(folder).free < _NO_ROOM
    if full:
        return DiskFull(f"{folder}: cannot write the results: the disk is full (No space left)")
    cause = getattr(error, "strerror", None) or error
    return OutputError(f"{folder}: cannot write the results: {cause}")


def protect(inputs: Iterable[Path], targets: Iterable[Path]) -> None:
    for target in filter(Path.exists, targets):
        if any(path.exists() and target.samefile(path) for path in inputs):
            raise OutputError(
                f"{target}: the result would replace this input; choose another output folder"
            )


def renamed(path: Path, mark: str) -> Path:
    """Return the name under which a file is kept, such as `openings.parse.gpkg`."""
    return path.with_suffix(f".{mark}{path.suffix}")


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    try:
        lock = FileLock(path).acquire(_PATIENCE)
    except Timeout as error:
        raise OutputError(
            f"{path.parent}: another run is writing here; wait for it, or choose another folder"
        ) from error
    with lock:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it only on release
                path.unlink()


class _Publisher:
    """Moves old files out of the way and new ones in, and back again if any move fails."""

    def __init__(self, staging: Path, folder: Path, command: str, prefix: str) -> None:
        self._new, self._folder, self._command = staging / "new", folder, command
        self._prefix, self._discarded = prefix, (staging / str(number) for number in count())
        self._records: dict[Path, dict[str, Entry]] = {}
        self._moves: list[tuple[Path, Path]] = []
        self._kept: list[tuple[Path, Path]] = []

    def publish(self, inputs: list[Path]) -> None:
        files = (path.relative_to(self._new) for path in self._new.rglob("*") if path.is_file())
        # A report is the first to go and the last to come, so it vouches for the files beside it.
        names = sorted(files, key=lambda name: (name.name.endswith(REPORT), -len(name.parts)))
        protect(inputs, (self._folder / name for name in names))
        try:
            changed = [name for name in reversed(names) if self._make_way(name)]
            for home, record in self._records.items():
                changed.append(name := home.relative_to(self._folder) / record_name(self._prefix))
                (self._new / name).write_text(json.dumps(record))
                self._move(self._folder / name, None)
            for name in reversed(changed):
                (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
                self._move(self._new / name, self._folder / name)
        except BaseException:
            for source, target in reversed(self._moves):
                target.replace(source)
            raise
        self._tell()

    def _make_way(self, name: Path) -> bool:
        """Clear a new file's place and record it. Returns False if the same file is there."""
        target, entry = self._folder / name, Entry(self._command, digest(self._new / name))
        if target.parent not in self._records:
            self._records[target.parent] = read_record(target.parent, self._prefix)
        differs = not target.is_file() or digest(target) != entry.digest
        if differs:
            self._clear(target, self._command)
        self._records[target.parent][target.name] = entry
        return differs

    def _clear(self, path: Path, command: str) -> None:
        """Free a name for this command. Only a file that it wrote, and unchanged, is discarded."""
        record, kept = self._records[path.parent], None
        entry = record.pop(path.name, None)
        if path.is_dir():
            raise OutputError(f"{path} is a folder; choose another output folder")
        is_open = Path(f"{path}-wal").exists()  # what is saved later goes into this very file
        edited = path.exists() and (entry.digest != digest(path) if entry else edited_layers(path))
        if path.exists() and (edited or is_open or entry is None):
            names = (renamed(path, f"{'edited' if edited else 'earlier'}-{n}") for n in count(1))
            kept = next(name for name in names if not name.exists())
        elif path.exists() and entry and entry.command != command:
            self._clear(kept := renamed(path, entry.command), entry.command)
            record[kept.name] = entry
        for end in ("", *_SIDECARS):  # else they would be applied to the new file
            self._move(Path(f"{path}{end}"), kept and Path(f"{kept}{end}"))
        if kept:
            self._kept.append((path, kept))

    def _move(self, source: Path, target: Path | None) -> None:
        if not os.path.lexists(source):
            return
        target = target or next(self._discarded)
        try:
            source.replace(target)
        except PermissionError as error:
            raise OutputError(
                f"{source} cannot be replaced, so nothing was changed; close it in QGIS or any "
                "other program, and run again"
            ) from error
        self._moves.append((source, target))

    def _tell(self) -> None:
        others = []
        for path, kept in self._kept:
            if Path(f"{kept}-wal").exists():
                _checkpoint(kept)
            if re.search(r"\.edited-\d+$", kept.stem):
                _log.warning("Your edits of %s are now in %s", path, kept.name)
            else:
                others.append(kept.relative_to(self._folder).as_posix())
        if others:
            _log.warning("Earlier files in %s are kept as %s", self._folder, ", ".join(others))


def _checkpoint(path: Path) -> None:
    """Bring edits from the write-ahead log into the GeoPackage, which is all that people copy."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA wal_checkpoint")
