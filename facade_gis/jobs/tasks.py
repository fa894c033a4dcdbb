"""What a worker does with one item, and the record that spares doing it twice."""

import hashlib
import json
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from importlib import import_module
from logging.handlers import BufferingHandler
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from facade_gis.core.errors import DiskFull
from facade_gis.io.records import digest, read_record
from facade_gis.io.reports import relative
from facade_gis.io.staging import write_error
from facade_gis.jobs.lines import Json, failure, serve

_DONE = ".done.json"


def perform(request: Json) -> Json:
    """Write an item's folder, unless it is there from the same inputs and settings.

    A request names its `folder`, the `files` that it reads, and the module that does the `work`.
    That has a function `work`, which takes the request and returns the outcome and the names of
    the files written. The outcome of a failure has an `error`.
    """
    folder, warnings = Path(request["folder"]), BufferingHandler(sys.maxsize)
    logging.getLogger("facade_gis").addHandler(warnings)
    try:
        dated, hashed = (partial(_fingerprint, request, folder, how) for how in (_stamp, _content))
        with suppress(OSError, ValueError, KeyError, TypeError):
            done = json.loads((folder / _DONE).read_bytes())
            # A user may have corrected the files; only another run changes the folder's record.
            if (
                done["digests"] == _digests(folder, done["files"])
                and all((folder / name).exists() for name in done["files"])
                and (done["dated"] == dated() or done["hashed"] == hashed())  # a copy has new dates
            ):
                return done["outcome"] | {"resumed": True}
        work = import_module(request["work"]).work  # slow to load, which a resumed item spares
        inputs = {"dated": dated(), "hashed": hashed()}
        outcome, written = work(request)
        if written:
            done = inputs | {
                "digests": _digests(folder, written),
                "files": written,
                "outcome": outcome,
            }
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
    """Work for the process that holds our input, and end with it: else we would race a new run."""
    waiting: SimpleQueue[str] = SimpleQueue()
    # On Windows, loading a library waits for any thread that reads standard input itself.
    pipe = os.fdopen(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def read() -> None:
        for line in pipe:
            waiting.put(line)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=read, daemon=True).start()
    serve(lambda request, _: perform(request), iter(waiting.get, ""))


def _digests(folder: Path, names: list[str]) -> list[str | None]:
    record = read_record(folder)
    return [record[name].digest if name in record else None for name in names]


def _fingerprint(request: Json, folder: Path, stamp: Callable[[Path], object]) -> str:
    """Paths count from the folder, so that it can move along with its inputs."""

    def movable(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: movable(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return list(map(movable, value))
        is_path = isinstance(value, str) and os.path.isabs(value)
        return relative(Path(value), folder) if is_path else value

    facts = [movable(request)]
    for path in map(Path, request["files"]):
        suffix = path.suffix
        worlds = f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld", f"{suffix}.aux.xml"
        facts += [stamp(path), *(stamp(path.parent / f"{path.stem}{end}") for end in worlds)]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def _content(path: Path) -> str | None:
    return _hash(path, str(_stamp(path)))


@lru_cache(64)  # many walls share a texture or a model
def _hash(path: Path, stamp: str) -> str | None:
    with suppress(OSError, ValueError):
        return digest(path)
    return None


def _stamp(path: Path) -> list[int] | None:
    try:
        facts = path.stat()
    except (OSError, ValueError):
        return None
    return [facts.st_size, facts.st_mtime_ns]
