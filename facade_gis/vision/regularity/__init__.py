"""Mirror symmetry and lattices, and what they say of hidden cells (sections 3.1 and 3.2)."""

from dataclasses import dataclass

from facade_gis.core.arrays import Bytes
from facade_gis.vision.regularity.features import find_features
from facade_gis.vision.regularity.lattices import Lattice, find_lattices
from facade_gis.vision.regularity.symmetry import Symmetry, find_symmetry
from facade_gis.vision.regularity.transfer import regularised
from facade_gis.vision.scores import Scores

__all__ = ["Lattice", "Regularity", "Symmetry", "find_regularity", "regularised"]


@dataclass(frozen=True)
class Regularity:
    symmetry: Symmetry | None = None
    lattices: tuple[Lattice, ...] = ()


def find_regularity(scores: Scores, grey: Bytes) -> Regularity:
    """Find both from one set of features. `grey` is the picture on the scores' grid."""
    features = find_features(grey, scores.hidden < 0.5, scores.storey)
    return Regularity(find_symmetry(features, scores), find_lattices(features, scores))
