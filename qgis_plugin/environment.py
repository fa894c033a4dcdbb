"""Which Python runs the library, and whether it is ready."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from qgis.core import QgsApplication, QgsSettings

from .text import tr

LIBRARY = Path(__file__).with_name("library")
LOCK = Path(__file__).with_name("requirements.txt")
SETTING = "facade_gis/python"
VARIABLE = "FACADE_GIS_PYTHON"


def home() -> Path:
    """All that Set up installs. It is outside the plugin's folder, which an upgrade deletes."""
    return Path(QgsApplication.qgisSettingsDirPath()) / "facade_gis"


def venv() -> Path:
    return home() / "venv"


def private_python() -> Path:
    return venv() / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def stamp() -> Path:
    """Written last by Set up, so that an interrupted one does not count."""
    return home() / "installed.json"


def write_stamp(base: str, standard_library: str) -> None:
    """Note the lock, and the files that show that the environment's own Python is still there."""
    files = [base, standard_library, str(private_python())]
    stamp().write_text(json.dumps({"lock": _lock_digest(), "files": files}))


def chosen_python() -> str:
    """The interpreter that the user named, if any."""
    return os.environ.get(VARIABLE) or QgsSettings().value(SETTING, "", str)


def python() -> str:
    return chosen_python() or str(private_python())


def problem() -> str | None:
    """Say what stands in the way of running an algorithm."""
    if not chosen_python():
        return private_problem()
    if shutil.which(chosen_python()):
        return None
    origin = VARIABLE if os.environ.get(VARIABLE) else tr("Façade Toolbox > Set up")
    return tr("There is no Python at {}; correct that in {}.").format(chosen_python(), origin)


def private_problem() -> str | None:
    with suppress(OSError, ValueError, KeyError):
        installed = json.loads(stamp().read_text())
        if not all(map(os.path.exists, installed["files"])):
            return tr(
                "The Python that the toolbox ran on was upgraded, moved or removed; run Façade "
                "Toolbox > Set up once more."
            )
        if installed["lock"] != _lock_digest():
            return tr("This version needs other packages; run Façade Toolbox > Set up once more.")
        return None
    return tr(
        "Run Façade Toolbox > Set up in the Processing Toolbox first; it installs what this needs."
    )


def is_part_of_qgis(path: str) -> bool:
    """Tell whether a file lies in QGIS's own installation, on Windows or macOS."""
    roots = [str(folder) for folder in Path(sys.executable).parents if folder.suffix == ".app"]
    roots += filter(None, [os.environ.get("OSGEO4W_ROOT")])
    return any(Path(path).resolve().is_relative_to(Path(root).resolve()) for root in roots)


def child_variables() -> dict[str, str]:
    """Return QGIS's variables, less those that point to its own Python, libraries and data."""
    own = ("PYTHON", "__PYVENV", "PROJ_", "GDAL_", "QT_", "DYLD_")
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith(own)
        # Its bundle of certificates would hide those that a firm has added to the system.
        and not (name.upper().startswith("SSL_CERT") and is_part_of_qgis(value))
    }
    return {**kept, "PYTHONUTF8": "1"}


def _lock_digest() -> str:
    return hashlib.sha256(LOCK.read_text().encode()).hexdigest()
