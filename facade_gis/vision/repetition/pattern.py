"""The shape that all repetitions share, by one cut of a graph the size of one (section 3.1)."""

import cv2
import numpy as np

from facade_gis.core.arrays import Array, Bytes, Mask
from facade_gis.core.errors import FacadeError

#: Steps (down, across) to the neighbours that complete an 8-connected grid.
NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))
_CERTAIN = 1e9  # the cost that fixes a pixel's label; a choice, above any sum of others


def smoothness(image: Bytes) -> Array:
    """Return (4, rows, columns): the cost of a cut between neighbouring pixels (equation 5)."""
    values, ones = image.astype(np.float32), np.ones((1, 3), np.float32)
    steps = (np.square(values - np.roll(values, (-dy, -dx), (0, 1))) for dy, dx in NEIGHBOURS)
    squares = np.stack([cv2.transform(step, ones) for step in steps])
    lengths = np.hypot(*np.transpose(NEIGHBOURS)).astype(np.float32)[:, None, None]
    return np.exp(-squares / (2 * squares.mean() + np.float32(1e-3))) / lengths


def borders(pattern: Mask) -> Mask:
    """Return (4, rows, columns): which neighbours differ, in a pattern with an empty rim."""
    return np.stack([pattern != np.roll(pattern, (-dy, -dx), (0, 1)) for dy, dx in NEIGHBOURS])


def best_pattern(cost: Array, pairwise: Array, inside: Mask, outside: Mask) -> Mask:
    """Minimise the cost of the pixels taken plus that of the edges cut.

    Both are already summed over the repetitions, which ties their labels together without a
    single edge between them. `inside` and `outside` are pixels whose label is given.
    """
    try:
        import maxflow
    except ImportError as error:
        raise FacadeError(
            "repeat needs the package PyMaxflow, which has no ready build for this Python or "
            "processor; run `pip install PyMaxflow` with a C++ compiler at hand, or use Python 3.13"
        ) from error
    graph = maxflow.GraphFloat()
    nodes = graph.add_grid_nodes(cost.shape)
    for (dy, dx), weights in zip(NEIGHBOURS, pairwise, strict=True):
        structure = np.zeros((3, 3))
        structure[1 + dy, 1 + dx] = 1
        graph.add_grid_edges(nodes, weights, structure, symmetric=True)
    cost = np.select([inside, outside], [-_CERTAIN, _CERTAIN], cost.astype(float))
    graph.add_grid_tedges(nodes, cost.clip(0), (-cost).clip(0))
    graph.maxflow()
    return graph.get_grid_segments(nodes)
