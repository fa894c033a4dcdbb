"""Coordinate systems that outlive the thread of a run.

QGIS shares one cached object among all users of a CRS, and empties it when the thread that first
made it ends. A dialog runs its algorithm on a thread that ends after 30 idle seconds. So each CRS
must first be made on a thread that lasts; the run then finds it in the cache.
"""

from __future__ import annotations

import threading
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, Callable

from qgis.core import (
    QgsMemoryProviderUtils,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsVectorLayer,
)

#: The parameterAs... method that makes the CRS of each type of parameter.
_READERS = {
    "raster": "RasterLayer",
    "source": "Source",
    "multilayer": "LayerList",
    "crs": "Crs",
    "point": "PointCrs",
    "extent": "ExtentCrs",
}
_jobs: SimpleQueue[tuple[Callable[[], None], Future[None]]] = SimpleQueue()


def cache_inputs(
    algorithm: QgsProcessingAlgorithm, parameters: dict[str, Any], context: QgsProcessingContext
) -> None:
    """For `prepareAlgorithm`, which QGIS calls on the main thread."""
    for definition in algorithm.parameterDefinitions():
        if definition.type() in _READERS and definition.name() in parameters:
            read = getattr(algorithm, f"parameterAs{_READERS[definition.type()]}")
            with suppress(QgsProcessingException):  # the run itself reports it
                read(parameters, definition.name(), context)


def cache_result(source: str, options: QgsVectorLayer.LayerOptions) -> None:
    """Make the CRS of a result, as its file and a temporary copy of it will ask for it."""

    def open_both() -> None:
        layer = QgsVectorLayer(source, "", "ogr", options)
        QgsMemoryProviderUtils.createMemoryLayer("", layer.fields(), layer.wkbType(), layer.crs())

    done: Future[None] = Future()
    _jobs.put((open_both, done))
    done.result()


def _serve() -> None:
    while True:
        job, done = _jobs.get()
        try:
            done.set_result(job())
        except Exception as error:
            done.set_exception(error)


# The main thread may be waiting for the run. This one never ends, even if the plugin is unloaded.
threading.Thread(target=_serve, name="facade_gis CRS", daemon=True).start()
