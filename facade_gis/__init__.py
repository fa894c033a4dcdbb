"""Façade pictures to georeferenced rasters and window and door polygons."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from facade_gis.errors import FacadeError, InputError, OutputError

if TYPE_CHECKING:
    from facade_gis.workflows.classify import classify
    from facade_gis.workflows.demo import demo
    from facade_gis.workflows.inpaint import inpaint
    from facade_gis.workflows.lattice import lattice
    from facade_gis.workflows.parse import parse
    from facade_gis.workflows.place import place
    from facade_gis.workflows.repeat import repeat
    from facade_gis.workflows.result import Result
    from facade_gis.workflows.symmetry import symmetry
    from facade_gis.workflows.vectorize import vectorize

__version__ = "0.1.0"
__all__ = [
    "FacadeError",
    "InputError",
    "OutputError",
    "Result",
    "classify",
    "demo",
    "inpaint",
    "lattice",
    "parse",
    "place",
    "repeat",
    "symmetry",
    "vectorize",
]


def __getattr__(name: str) -> Any:
    """Import a workflow on first use, so that `--help` does not wait for numba and GDAL."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"facade_gis.workflows.{name.lower()}"), name)
