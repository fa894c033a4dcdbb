"""Requests to the library. Its process is kept between runs, since starting one takes a second."""

from __future__ import annotations

import json
import threading
from typing import Any

from qgis.core import QgsProcessingException, QgsProcessingFeedback

from . import environment
from .child import Child
from .text import tr

_idle: dict[str, Child] = {}
_lock = threading.Lock()


def call(python: str, request: dict[str, Any], feedback: QgsProcessingFeedback) -> dict[str, Any]:
    """Return the library's reply, or raise its error as one sentence."""
    worker = _acquire(python, feedback)
    worker.send(json.dumps(request))
    last_words = ""
    for line in worker.lines(feedback):
        if line.startswith("Warning: "):
            feedback.pushWarning(line)
            continue
        if not line.startswith('{"'):
            feedback.pushDebugInfo(line)
            last_words = line or last_words
            continue
        message = json.loads(line)
        if "progress" in message:
            feedback.setProgress(100 * message["progress"])
            feedback.setProgressText(message["step"])
            continue
        _release(python, worker)
        if "detail" in message:
            feedback.pushDebugInfo(message["detail"])
        if "error" in message:
            raise QgsProcessingException(message["error"])
        return message
    worker.stop()
    if last_words.startswith(("ModuleNotFoundError", "ImportError")):
        advice = tr("{} lacks a package ({}); run Façade Toolbox > Set up.")
        raise QgsProcessingException(advice.format(python, last_words))
    cause = last_words or tr("perhaps for lack of memory")
    raise QgsProcessingException(tr("The analysis stopped unexpectedly ({}).").format(cause))


def stop_idle() -> None:
    with _lock:
        while _idle:
            _idle.popitem()[1].stop()


def _acquire(python: str, feedback: QgsProcessingFeedback) -> Child:
    with _lock:
        worker = _idle.pop(python, None)
    if worker and worker.process.poll() is None:
        return worker
    feedback.setProgressText(tr("Starting"))
    try:
        return Child([python, str(environment.LIBRARY / "serve.py")])
    except OSError as error:
        raise QgsProcessingException(
            tr("{} cannot be started: {}.").format(python, error.strerror)
        ) from None


def _release(python: str, worker: Child) -> None:
    with _lock:
        kept = _idle.setdefault(python, worker)
    if kept is not worker:
        worker.stop()
