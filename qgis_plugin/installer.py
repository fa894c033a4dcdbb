"""Making the private environment. QGIS's own Python is at most the seed, and is never changed."""

from __future__ import annotations

import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from qgis.core import (
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingMultiStepFeedback,
    QgsSettings,
)

from . import client, environment
from .child import Child
from .text import tr

_SUITABLE = "import sys; sys.exit(sys.version_info < (3, 10) or sys.maxsize < 2**32)"
_USUAL_PACKAGES = 25


def install(feedback: QgsProcessingFeedback) -> None:
    """Make the environment, or mend or update it."""
    client.stop_idle()
    steps = QgsProcessingMultiStepFeedback(2, feedback)
    python = str(environment.private_python())
    whole = environment.stamp().is_file() and _is_suitable(python, feedback)
    environment.stamp().unlink(missing_ok=True)
    if not whole:
        feedback.setProgressText(tr("Making a private Python environment"))
        _run([_base_python(feedback), "-m", "venv", "--clear", str(environment.home())], steps)
    feedback.setProgressText(tr("Downloading and installing packages"))
    options = [
        "--only-binary",
        ":all:",
        "--no-input",
        "--disable-pip-version-check",
        "--retries",
        "2",
    ]
    _run([python, "-m", "pip", "install", *options, "-r", str(environment.REQUIREMENTS)], steps)
    steps.setCurrentStep(1)
    warm_up(python, steps)
    environment.stamp().write_text(environment.wanted())


def warm_up(python: str, feedback: QgsProcessingFeedback) -> None:
    """Run the demo, which proves the packages and compiles the library's kernels for good."""
    feedback.pushInfo(tr("Trying it out. This takes up to a minute, once."))
    steps = QgsProcessingMultiStepFeedback(2, feedback)
    with tempfile.TemporaryDirectory() as out:
        folder = client.call(python, {"command": "demo", "arguments": {"out": out}}, steps)[
            "folder"
        ]
        steps.setCurrentStep(1)
        arguments = {"image": str(Path(folder, "placed.tif")), "out": out}
        client.call(python, {"command": "inpaint", "arguments": arguments}, steps)
        with suppress(QgsProcessingException):  # not every platform has a build of PyMaxflow
            client.call(python, {"command": "repeat", "arguments": arguments}, steps)


def _is_suitable(python: str, feedback: QgsProcessingFeedback) -> bool:
    try:
        child = Child([python, "-c", _SUITABLE])
    except OSError:
        return False
    list(child.lines(feedback))
    child.stop()
    return child.process.returncode == 0


def _base_python(feedback: QgsProcessingFeedback) -> str:
    for python in environment.base_pythons():
        if _is_suitable(python, feedback):
            return python
    raise QgsProcessingException(
        tr(
            "No 64-bit Python 3.10 or later was found; install one from python.org, restart "
            "QGIS and run Set up again."
        )
    )


def _run(command: list[str], feedback: QgsProcessingFeedback) -> None:
    child, output = Child(command, _proxy()), [""]
    for line in child.lines(feedback):
        feedback.pushConsoleInfo(line)
        output.append(line)
        collected = sum(line.startswith("Collecting") for line in output)
        feedback.setProgress(min(90, 90 * collected / _USUAL_PACKAGES))
    child.stop()
    if child.process.returncode:
        raise QgsProcessingException(explain("\n".join(output)))


def _proxy() -> dict[str, str]:
    """Hand pip the proxy of QGIS's network options, in a variable that no log shows."""
    settings = QgsSettings()
    host, port, user, password, kind = (
        settings.value(f"proxy/proxy{key}", "", str)
        for key in ("Host", "Port", "User", "Password", "Type")
    )
    if not (settings.value("proxy/proxyEnabled", False, bool) and host and kind.startswith("Http")):
        return {}
    login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user else ""
    return {"PIP_PROXY": f"http://{login}{host}:{port or 80}"}


def explain(output: str) -> str:
    """Turn what venv or pip printed into what to do about it."""
    causes = (
        (
            ("ensurepip", "No module named venv"),
            tr(
                "This Python lacks its venv module; install it (on Debian and Ubuntu: sudo "
                "apt install python3-venv) and run Set up again."
            ),
        ),
        (
            ("No space left", "not enough space"),
            tr("The disk is full; free 2 GB and run Set up again."),
        ),
        (
            ("ProxyError",),
            tr(
                "The proxy did not let the download through; check Settings > Options > "
                "Network and run Set up again."
            ),
        ),
        (
            ("CERTIFICATE_VERIFY_FAILED",),
            tr(
                "The package index's certificate is not trusted; if your network inspects "
                "traffic, set PIP_CERT to its certificate and run Set up again."
            ),
        ),
        (
            ("NewConnectionError", "connection broken", "timed out"),
            tr(
                "The package index cannot be reached; connect to the internet, or enter your "
                "proxy in Settings > Options > Network, and run Set up again."
            ),
        ),
        (
            ("No matching distribution", "ResolutionImpossible"),
            tr(
                "A package has no build for this Python or system (see the log); name another "
                "Python in Set up's advanced parameters."
            ),
        ),
    )
    last = output.strip().rpartition("\n")[2]
    known = (advice for signs, advice in causes if any(sign in output for sign in signs))
    return next(known, tr("Set up failed: {}").format(last))
