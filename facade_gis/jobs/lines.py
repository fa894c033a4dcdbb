"""A process that answers JSON lines."""

import json
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from facade_gis.errors import FacadeError

Json = dict[str, Any]


def serve(answer: Callable[[Json, Callable[[Json], None]], Json]) -> None:
    """Answer each line of standard input until it ends. `answer` may send lines ahead."""
    # Keep the pipe to ourselves: whatever a C library prints goes to standard error.
    with suppress(BrokenPipeError), os.fdopen(os.dup(1), "w") as pipe:
        os.dup2(2, 1)

        def send(message: Json) -> None:
            print(json.dumps(message), file=pipe, flush=True)

        for line in sys.stdin:
            send(answer(json.loads(line), send))


def failure(error: Exception) -> Json:
    """Put an error in one sentence. An unforeseen one has its traceback as `detail`."""
    if isinstance(error, FacadeError):
        return {"error": str(error)}
    if isinstance(error, MemoryError):
        return {"error": "there is not enough memory for this input"}
    return {
        "error": f"facade_gis failed unexpectedly ({error!r})",
        "detail": traceback.format_exc(),
    }
