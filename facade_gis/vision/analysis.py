"""The paper's whole way from class scores to a parsed façade."""

from facade_gis.core.arrays import Bytes
from facade_gis.vision.inference import with_inferred
from facade_gis.vision.parsing import Layout, parse_scores
from facade_gis.vision.regularity import Regularity, find_regularity, regularised
from facade_gis.vision.scores import Scores


def analyse(scores: Scores, grey: Bytes, *, symmetry: bool = True, lattices: bool = True) -> Layout:
    """Let the façade's regularity mend the scores, parse them, and judge what is hidden."""
    found = find_regularity(scores, grey) if symmetry or lattices else Regularity()
    mirror = found.symmetry if symmetry else None
    mended = regularised(scores, mirror, found.lattices if lattices else ())
    return with_inferred(parse_scores(mended, grey), scores.hidden, mirror)
