"""Repetition extraction by generalised translation symmetry (GTS): one example in, all out."""

from facade_gis.vision.repetition.examples import example_at, main_examples
from facade_gis.vision.repetition.extraction import Example, distinct, find_repetitions
from facade_gis.vision.repetition.network_prior import NetworkPrior

__all__ = ["Example", "NetworkPrior", "distinct", "example_at", "find_repetitions", "main_examples"]
