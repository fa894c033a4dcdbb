"""A process that answers JSON lines."""

import json
import os
import sys
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from facade_gis.core.errors import FacadeError

Json = dict[str, Any]


def serve(
    answer: Callable[[Json, Callable[[Json], None]], Json], requests: Iterable[str] | None = None
) -> None:
    """Answer each request, by default the lines of standard input. `answer` may send ahead."""
    # Keep the pipe to ourselves: whatever a C library prints goes to standard error.
    with suppress(BrokenPipeError), os.fdopen(os.dup(1), "w") as pipe:
        os.dup2(2, 1)

        def send(message: Json) -> None:
            print(json.dumps(message), file=pipe, flush=True)

        for line in requests or sys.stdin:
            send(answer(json.loads(line), send))


def failure(error: Exception) -> Json:
    """Put an error in one sentence. An unforeseen one has its traceback as `detail`."""
    if isinstance(error, FacadeError):
        return {"error": str(error)}
    if isinstance(error, MemoryError):
        return {"error": "there is not enough memory for this input"}
    if isinstance(error, ImportError):
        return {"error": f"a package is missing or damaged ({error})", "lacks": str(error)}
    return {
        "error": f"facade_gis failed unexpectedly ({error!r})",
        "detail": traceback.format_exc(),
    }
