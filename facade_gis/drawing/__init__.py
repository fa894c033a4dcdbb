"""Drawn façades and trees with known answers, for the demo, the tests and training."""

from facade_gis.drawing.facades import Design, Scene, draw_facade, random_design
from facade_gis.drawing.trees import draw_tree, paste

__all__ = ["Design", "Scene", "draw_facade", "draw_tree", "paste", "random_design"]
