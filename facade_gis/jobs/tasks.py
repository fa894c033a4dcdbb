"""What a worker does with one item, and the record that spares doing it twice."""

import errno
import hashlib
import json
import os
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path

import facade_gis
from facade_gis.errors import OutputError
from facade_gis.jobs.lines import Json, failure, serve
from facade_gis.methods.runtime import SHIPPED, use_one_core
from facade_gis.workflows.staging import REPORT

_RECORD = ".done.json"


def perform(request: Json) -> Json:
    """Write an item's folder, unless it is there from the same inputs and settings.

    A request has a `command` with `options`, a `folder`, and its `files`: an `image` with an
    optional `placement`, or else a wall's `texture`. The outcome is a report with features, or an
    `error`.
    """
    use_one_core()
    folder = Path(request["folder"])
    try:
        fingerprint = _fingerprint(request)
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads((folder / _RECORD).read_bytes())
            # A user may have corrected the files; only a new report is a sign of another run.
            if record["stamps"] == [fingerprint, _stamp(folder / REPORT)] and all(
                (folder / name).exists() for name in record["files"]
            ):
                return record["outcome"] | {"resumed": True}
        from facade_gis.jobs.items import work  # numba and more, which a resumed item spares

        outcome, written = work(request)
        if written:
            stamps = fingerprint, _stamp(folder / REPORT)
            record = {"stamps": stamps, "files": written, "outcome": outcome}
            try:
                (folder / _RECORD).write_text(json.dumps(record))
            except OSError as error:
                raise OutputError(
                    f"{folder}: cannot write the results: {error.strerror}"
                ) from error
        return outcome
    except Exception as error:
        full = getattr(error.__cause__, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        return failure(error) | {"fatal": full}


def main() -> None:
    parent = os.getppid()

    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.05)
        os._exit(1)  # or it would race the run that resumes

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
    serve(lambda request, _: perform(request))


def _fingerprint(request: Json) -> str:
    facts = [facade_gis.__version__, SHIPPED.stat().st_size, request]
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
