"""Each command through a repeated `processing.run`, and how soon Cancel acts."""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.data import table
from benchmarks.speed import COMMANDS, MEGAPIXELS, inputs
from qgis_plugin.package import build
from tests.toolbox.conftest import install, prefixes


def run(split: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        made = inputs(split, folder)
        runs = [
            (name, str(path), {"WIDTH": 20} if name == "place" else {})
            for name in COMMANDS
            for paths in [made["photo" if name == "rectify" else "flat"]]
            for path in (paths[0], paths[0], *paths)  # the first two warm up
        ]
        (folder / "runs.json").write_text(json.dumps(runs))
        build(folder / "plugin.zip")
        qgis = install(prefixes()[0], folder / "plugin.zip", folder / "home")
        qgis.scenario("timing", folder, FACADE_GIS_PYTHON=sys.executable)
        version, times, cancel = json.loads((folder / "times.json").read_text())
    rows = [
        [name, *(f"{t:.2f}" for t in times[5 * n + 2 : 5 * n + 5])]
        for n, name in enumerate(COMMANDS)
    ]
    table([f"QGIS {version}", *(f"{size} MP" for size in MEGAPIXELS)], rows)
    print(f"Cancel: {cancel:.2f} s")
