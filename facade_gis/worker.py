"""The library behind JSON lines, for a host such as QGIS that must not import it.

Each line on standard input is a request, answered by `progress` lines and then one line with
either `error` or `folder`. The process ends with its input. See docs/architecture.md.
"""

import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any

import facade_gis
from facade_gis.classes import COLOURS
from facade_gis.geo.raster_writing import convert_raster
from facade_gis.workflows.inpaint import COLOURS as FILL_COLOURS
from facade_gis.workflows.preview import INFERRED
from facade_gis.workflows.result import Progress

_LEGENDS = {
    name: [(code.name.lower(), code, colour) for code, colour in colours.items() if code]
    for name, colours in (("classes", COLOURS), ("fills", FILL_COLOURS))
}


def answer(request: dict[str, Any], progress: Progress) -> dict[str, Any]:
    """Run a command, and copy its rasters to the paths, formats and CRS that the host asks for."""
    try:
        result = getattr(facade_gis, request["command"])(**request["arguments"], progress=progress)
        for copy in request.get("copies", []):
            convert_raster(
                result.folder / copy["file"], Path(copy["path"]), copy["driver"], copy["crs"]
            )
    except facade_gis.FacadeError as error:
        return {"error": str(error)}
    except MemoryError:
        return {"error": "there is not enough memory for this picture"}
    except Exception as error:  # the host shows one sentence, and logs the rest
        return {
            "error": f"facade_gis failed unexpectedly ({error!r})",
            "detail": traceback.format_exc(),
        }
    return {"folder": str(result.folder), "report": result.report, "inferred": INFERRED, **_LEGENDS}


def main() -> None:
    # Keep the pipe to ourselves: whatever a C library prints goes to standard error.
    with os.fdopen(os.dup(1), "w") as pipe:
        os.dup2(2, 1)

        def send(message: dict[str, Any]) -> None:
            print(json.dumps(message), file=pipe, flush=True)

        for line in sys.stdin:
            send(
                answer(json.loads(line), lambda done, step: send({"progress": done, "step": step}))
            )
