"""Façade Toolbox: facade_gis as Processing algorithms. It imports QGIS and nothing else."""

from typing import Any


def classFactory(iface: Any) -> Any:
    from .plugin import Plugin

    return Plugin(iface)
