"""What a worker does with one item, and the record that spares doing it twice."""

import hashlib
import json
import logging
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import facade_gis
from facade_gis.errors import DiskFull
from facade_gis.jobs.lines import Json, failure, serve
from facade_gis.methods.runtime import SHIPPED, use_one_core
from facade_gis.workflows.records import read_record
from facade_gis.workflows.reports import relative
from facade_gis.workflows.staging import write_error

_DONE = ".done.json"


def perform(request: Json) -> Json:
    """Write an item's folder, unless it is there from the same inputs and settings.

    A request has a `command` with `options`, a `folder`, and its `files`: an `image` with an
    optional `placement`, or else a wall's `texture`. The outcome is a report with features, or an
    `error`.
    """
    use_one_core()
    folder, warnings = Path(request["folder"]), BufferingHandler(sys.maxsize)
    logging.getLogger("facade_gis").addHandler(warnings)
    try:
        fingerprint = _fingerprint(request, folder)
        with suppress(OSError, ValueError, KeyError, TypeError):
            done = json.loads((folder / _DONE).read_bytes())
            # A user may have corrected the files; only another run changes the folder's record.
            if done["stamps"] == [fingerprint, _digests(folder, done["files"])] and all(
                (folder / name).exists() for name in done["files"]
            ):
                return done["outcome"] | {"resumed": True}
        from facade_gis.jobs.items import work  # numba and more, which a resumed item spares

        outcome, written = work(request)
        if written:
            stamps = fingerprint, _digests(folder, written)
            done = {"stamps": stamps, "files": written, "outcome": outcome}
            try:
                (folder / _DONE).write_text(json.dumps(done))
            except OSError as error:
                raise write_error(folder, error) from error
        return outcome | {"warnings": [record.getMessage() for record in warnings.buffer]}
    except Exception as error:
        return failure(error) | {"fatal": isinstance(error, DiskFull)}
    finally:
        logging.getLogger("facade_gis").removeHandler(warnings)


def main() -> None:
    parent = os.getppid()

    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.05)
        os._exit(1)  # or it would race the run that resumes

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
    serve(lambda request, _: perform(request))


def _digests(folder: Path, names: list[str]) -> list[str | None]:
    record = read_record(folder)
    return [record[name].digest if name in record else None for name in names]


def _fingerprint(request: Json, folder: Path) -> str:
    """Paths count from the folder, so that it can move along with its inputs."""

    def movable(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: movable(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return list(map(movable, value))
        is_path = isinstance(value, str) and os.path.isabs(value)
        return relative(Path(value), folder) if is_path else value

    facts = [facade_gis.__version__, SHIPPED.stat().st_size, movable(request)]
    for path in map(Path, request["files"]):
        suffix = path.suffix
        worlds = f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld", f"{suffix}.aux.xml"
        facts += [_stamp(path), *(_stamp(path.parent / f"{path.stem}{end}") for end in worlds)]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def _stamp(path: Path) -> list[int] | None:
    try:
        facts = path.stat()
    except (OSError, ValueError):
        return None
    return [facts.st_size, facts.st_mtime_ns]
