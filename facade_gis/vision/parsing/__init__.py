"""The structured parser of Cohen, Oswald, Liu and Pollefeys, section 3.3."""

from facade_gis.vision.parsing.layout import Layout
from facade_gis.vision.parsing.parser import parse_scores

__all__ = ["Layout", "parse_scores"]
