"""Repetition extraction by generalised translation symmetry (GTS): one example in, all out."""

from facade_gis.methods.repetition.examples import example_at, main_examples
from facade_gis.methods.repetition.extraction import Example, distinct, find_repetitions
from facade_gis.methods.repetition.witness import Witness

__all__ = ["Example", "Witness", "distinct", "example_at", "find_repetitions", "main_examples"]
