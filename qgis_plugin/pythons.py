"""The Python that the private environment starts from."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from qgis.core import QgsProcessingFeedback

from . import environment
from .text import tr
from .uv import Failed, Uv, processor

OWN = "3.12"
#: The lock has wheels for these; the first is the best tried.
VERSIONS = ("3.12", "3.13", "3.11", "3.10")
_SYSTEMS = {"win32": "windows-{}-none", "darwin": "macos-{}-none", "linux": "linux-{}-gnu"}


def candidates(uv: Uv, feedback: QgsProcessingFeedback, *, offline: bool) -> Iterator[str]:
    """Yield a Python of our own if it can be had, then those installed, and last QGIS's own."""
    if not offline:
        feedback.setProgressText(tr("Downloading Python {}").format(OWN))
        request = f"cpython-{OWN}-{_SYSTEMS[sys.platform].format(processor())}"
        try:  # uv checks it against a hash that it holds
            uv.run("python", "install", "--no-bin", "--no-registry", request, progress=(8, 15))
        except Failed:
            feedback.pushInfo(tr("It cannot be downloaded, so an installed Python is used."))
    for source in ("--managed-python", "--no-managed-python"):
        found = _listed(uv, source)
        # On macOS, QGIS's is a wrapper and loads no wheels; on Windows, bin has a mere copy.
        yield from (path for path in found if not environment.is_part_of_qgis(path))
    prefix = Path(sys.base_prefix)
    own = prefix / "python.exe", prefix / "bin" / "python{}.{}".format(*sys.version_info)
    if not any(folder.suffix == ".app" for folder in prefix.parents):
        yield from (str(path) for path in own if path.is_file())


def _listed(uv: Uv, source: str) -> list[str]:
    found = []
    with suppress(Failed, ValueError):
        output = uv.run("python", "list", "--only-installed", "--output-format=json", source)
        for python in json.loads(output.rpartition("\n")[2]):
            version = python["version"].rpartition(".")[0]
            is_usual = (python["implementation"], python["variant"]) == ("cpython", "default")
            if is_usual and version in VERSIONS:
                found.append((VERSIONS.index(version), str(Path(python["path"]).resolve())))
    return list(dict.fromkeys(path for _, path in sorted(found, key=lambda pair: pair[0])))
