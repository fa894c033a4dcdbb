"""One module for each algorithm: its parameters, its help, and the command that it builds."""

from importlib import import_module
from pkgutil import iter_modules

from .base import Algorithm

#: Each class that has a title, and the name of its module.
ALGORITHMS = [
    value
    for module in iter_modules(__path__)
    for name, value in vars(import_module(f".{module.name}", __name__)).items()
    if name.lower() == module.name and isinstance(value, type) and issubclass(value, Algorithm)
    if value.title
]
