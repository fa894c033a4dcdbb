"""Filling hidden parts of a façade from its own visible parts (section 3.4)."""

from facade_gis.methods.inpainting.filling import fill_holes
from facade_gis.methods.inpainting.holes import detected_holes, overgrown
from facade_gis.methods.inpainting.sources import How

__all__ = ["How", "detected_holes", "fill_holes", "overgrown"]
