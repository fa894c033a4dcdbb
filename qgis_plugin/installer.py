"""Making the private environment. QGIS's own Python is never changed."""

from __future__ import annotations

import json
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from qgis.core import QgsProcessingException, QgsProcessingFeedback

from . import client, environment, pythons
from .child import Child
from .network import Network, Unreachable
from .text import tr
from .uv import Failed, Uv

# It fails in a Python that has lost its standard library, or the libraries that this needs.
_PROBE = """
import ctypes, json, os, platform, sqlite3, sys, sysconfig
version = platform.python_version().rpartition(".")[0] * (sys.maxsize > 2**32)
print(json.dumps([version, os.path.realpath(sys._base_executable), os.__file__]))
"""
# On Windows, msvc-runtime puts Microsoft's C++ runtime where Python does not look by itself.
_RUNTIME = "import os, sys; os.name == 'nt' and os.add_dll_directory(sys.prefix)\n"
_SITE_CUSTOMIZE = "import runpy; runpy.run_path({!a})\n"


def install(network: Network, base: str, wheels: str, feedback: QgsProcessingFeedback) -> None:
    """Make the environment, or mend or update it. `base` and `wheels` are the user's, or empty."""
    client.stop_idle()
    if not (base or environment.private_problem()):
        with suppress(QgsProcessingException):
            return warm_up(str(environment.private_python()), feedback)
        environment.stamp().unlink()  # it is damaged, so start anew
    try:
        return _install(network, base, wheels, feedback)
    except (Failed, Unreachable, OSError) as error:
        feedback.pushConsoleInfo(str(error) * (not isinstance(error, Failed)))
        raise QgsProcessingException(explain(str(error), has_proxy=network.has_proxy)) from None


def warm_up(python: str, feedback: QgsProcessingFeedback) -> None:
    """Run the demo, which proves the packages and compiles the library's kernels."""
    feedback.pushInfo(tr("Trying it out. This takes up to a minute."))
    with tempfile.TemporaryDirectory() as out:
        demo = {"command": "demo", "arguments": {"out": out}}
        folder = client.call(python, demo, feedback, (70, 85))["folder"]
        arguments = {"image": str(Path(folder, "placed.tif")), "out": str(Path(out, "more"))}
        client.call(python, {"command": "inpaint", "arguments": arguments}, feedback, (85, 95))
        with suppress(QgsProcessingException):  # Linux on Arm has no build of PyMaxflow
            request = {"command": "repeat", "arguments": {**arguments, "out": out}}
            client.call(python, request, feedback, (95, 100))


def _install(network: Network, base: str, wheels: str, feedback: QgsProcessingFeedback) -> None:
    if (environment.home() / "pyvenv.cfg").exists():  # releases before 0.3 had their venv here
        shutil.rmtree(environment.home(), ignore_errors=True)
    feedback.setProgressText(tr("Getting the installer"))
    uv = Uv(network, wheels, feedback)
    feedback.setProgress(8)
    files = _probe(feedback) if environment.stamp().exists() and not base else None
    environment.stamp().unlink(missing_ok=True)
    files = files or _new_venv(uv, base, feedback, offline=bool(wheels))

    feedback.setProgressText(tr("Installing packages"))
    source = ["--no-index", "--find-links", wheels] if wheels else []
    uv.run(
        "pip", "sync", environment.LOCK, "--require-hashes", "--only-binary=:all:",
        "--python", environment.private_python(), *source, progress=(15, 70),
    )  # fmt: skip
    warm_up(str(environment.private_python()), feedback)
    environment.write_stamp(*files)
    shutil.rmtree(uv.folder, ignore_errors=True)


def _new_venv(uv: Uv, base: str, feedback: QgsProcessingFeedback, *, offline: bool) -> list[str]:
    for python in [base] if base else pythons.candidates(uv, feedback, offline=offline):
        feedback.setProgressText(tr("Making a private environment from {}").format(python))
        shutil.rmtree(environment.venv(), ignore_errors=True)
        try:
            uv.run(
                "venv",
                "--no-project",
                "--no-python-downloads",
                "--python",
                python,
                "--allow-existing",
                environment.venv(),
            )
        except Failed as error:
            feedback.pushConsoleInfo(str(error))
            continue
        # OSGeo4W's Python finds SQLite and OpenSSL through this file, which a venv does not run.
        customize = Path(python).parent / "Lib" / "site-packages" / "sitecustomize.py"
        start_up = _RUNTIME + _SITE_CUSTOMIZE.format(str(customize)) * customize.is_file()
        for packages in environment.venv().glob("[lL]ib/**/site-packages"):
            (packages / "facade_gis.pth").write_text(start_up)
        if files := _probe(feedback):
            return files
    if base:
        raise QgsProcessingException(
            tr(
                "{} is no working 64-bit Python of version 3.10 to 3.13. Leave that parameter "
                "empty, or name another."
            ).format(base)
        )
    raise QgsProcessingException(
        tr(
            "No Python could be downloaded, and none of version 3.10 to 3.13 is installed. Install "
            "Python {} from python.org, and run Set up again."
        ).format(pythons.OWN)
    )


def _probe(feedback: QgsProcessingFeedback) -> list[str] | None:
    """Return two files of the Python behind the environment, if that works and suits the lock."""
    with suppress(OSError, ValueError):
        child = Child([str(environment.private_python()), "-c", _PROBE])
        lines = ["", *child.lines(feedback)]
        child.stop()
        if child.process.returncode:
            feedback.pushConsoleInfo(lines[-1])
        version, *files = json.loads(lines[-1])
        return files if version in pythons.VERSIONS else None
    return None


def explain(output: str, *, has_proxy: bool) -> str:
    """Turn what uv printed into the one thing to do about it."""
    unreachable = (
        tr("The proxy did not let the download through; check Settings > Options > Network")
        if has_proxy
        else tr(
            "The package index cannot be reached; connect to the internet, or enter your proxy in "
            "Settings > Options > Network"
        )
    )
    causes = {
        ("no space left", "not enough space", "quota"): tr("The disk is full; free 1.5 GB"),
        ("hash mismatch",): tr(
            "A download is not the file that it should be, so it was not used; ask whoever runs "
            "your proxy or package index"
        ),
        ("certificate",): tr(
            "The package index's certificate is not trusted; add your network's certificate to "
            "the system"
        ),
        (
            "error sending request",
            "failed to fetch",
            "failed to download",
            "timed out",
        ): unreachable,
        ("provided package locations", "--no-index"): tr(
            "The folder of wheels lacks a package for this Python (see the log); download it "
            "again with the same version of Python"
        ),
        ("wheels", "package registry", "no version of"): tr(
            "A package is not to be had for this system (see the log). The toolbox needs Windows "
            "10, macOS 14 or a Linux from 2019 on; if you have that, update your package index"
        ),
        ("denied", "being used by another"): tr(
            "A file of the toolbox is in use or may not be written; close any other QGIS"
        ),
    }
    for signs, advice in causes.items():
        if any(sign in output.lower() for sign in signs):
            return tr("{}, and run Set up again.").format(advice)
    return tr("Set up failed: {}").format(output.strip().rpartition("\n")[2])
