"""CityGML 1.0, 2.0 and 3.0, read and written one member at a time."""

from facade_gis.city.citygml.stream import CityGml

__all__ = ["CityGml"]
