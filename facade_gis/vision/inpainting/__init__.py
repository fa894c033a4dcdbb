"""Filling hidden parts of a façade from its own visible parts (section 3.4)."""

from facade_gis.vision.inpainting.filling import fill_holes
from facade_gis.vision.inpainting.holes import detected_holes
from facade_gis.vision.inpainting.sources import FillMethod

__all__ = ["FillMethod", "detected_holes", "fill_holes"]
