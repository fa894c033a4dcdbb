"""Oblique photos made head-on: lines, vanishing points, planes, and each façade's limits."""
