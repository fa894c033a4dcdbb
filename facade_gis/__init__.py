"""Façade pictures to georeferenced rasters, window and door polygons, and LoD3 models."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from facade_gis.errors import FacadeError, InputError, OutputError

if TYPE_CHECKING:
    from facade_gis.workflows.batch import batch
    from facade_gis.workflows.classify import classify
    from facade_gis.workflows.demo import demo
    from facade_gis.workflows.enrich import enrich
    from facade_gis.workflows.evaluate import evaluate
    from facade_gis.workflows.inpaint import inpaint
    from facade_gis.workflows.lattice import lattice
    from facade_gis.workflows.parse import parse
    from facade_gis.workflows.place import place
    from facade_gis.workflows.rectify import rectify
    from facade_gis.workflows.repeat import repeat
    from facade_gis.workflows.result import Result, Summary
    from facade_gis.workflows.symmetry import symmetry
    from facade_gis.workflows.train import train
    from facade_gis.workflows.vectorize import vectorize
    from facade_gis.workflows.walls import walls

# onnxruntime and Hugging Face's client report their use unless these are set before they load.
# Every way into the library passes here first, and worker processes inherit them.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")

__version__ = "0.3.0"
__all__ = [
    "FacadeError",
    "InputError",
    "OutputError",
    "Result",
    "Summary",
    "batch",
    "classify",
    "demo",
    "enrich",
    "evaluate",
    "inpaint",
    "lattice",
    "parse",
    "place",
    "rectify",
    "repeat",
    "symmetry",
    "train",
    "vectorize",
    "walls",
]


def __getattr__(name: str) -> Any:
    """Import a workflow on first use, so that `--help` does not wait for numba and GDAL."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = name if name.islower() else "result"
    return getattr(import_module(f"facade_gis.workflows.{module}"), name)
