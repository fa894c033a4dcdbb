"""What a repeated `processing.run` of parse adds to the library call, and how soon Cancel acts."""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import facade_gis
from benchmarks.data import table
from benchmarks.speed import seconds, usual_picture
from qgis_plugin.package import build
from tests.toolbox.conftest import install, prefixes


def run(split: str) -> None:
    rows = []
    for prefix in prefixes():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            picture = shutil.copy(usual_picture(split), folder)
            build(folder / "plugin.zip")
            qgis = install(prefix, folder / "plugin.zip", folder / "home")
            output = qgis.scenario("timing", folder, FACADE_GIS_PYTHON=sys.executable)
            version, *times = output.partition("measured ")[2].split()[:3]
            toolbox, cancel = map(float, times)
            library = seconds(partial(facade_gis.parse, picture, folder), 9)
            rows.append(
                [version, f"{toolbox - library:.3f}", f"{toolbox / library:.2f}", f"{cancel:.2f}"]
            )
    table(["QGIS", "More than the library, s", "Ratio", "Cancel, s"], rows)
