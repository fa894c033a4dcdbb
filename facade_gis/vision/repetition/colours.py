"""Mixtures of three Gaussians over colours, fitted to a histogram and read from a table."""

from typing import NamedTuple

import numpy as np

from facade_gis.core.arrays import Array, Bytes

_COMPONENTS = 3  # from the paper, section 4
# The rest are choices.
_LEVELS = 32  # of each channel; `binned` shifts by its 5 bits
BINS = _LEVELS**3
_CENTRES = (np.indices((_LEVELS,) * 3).reshape(3, -1).T + 0.5) * (256 / _LEVELS)  # RGB of each bin
_LEAST_VARIANCE = 25  # squared grey levels


class Mixture(NamedTuple):
    weights: Array
    means: Array
    covariances: Array

    def logs(self, bins: Array) -> Array:
        """Return each component's weighted log density, (3, n), but for a constant."""
        whitening = np.linalg.cholesky(np.linalg.inv(self.covariances))
        distances = np.square((_CENTRES[bins] - self.means[:, None]) @ whitening).sum(2)
        return (np.log(self.weights + 1e-12) - np.linalg.slogdet(self.covariances)[1] / 2)[
            :, None
        ] - distances / 2

    def costs(self, bins: Array) -> Array:
        """Return -log p of these colour bins (equation 4)."""
        return -_log_sum(self.logs(bins))


def binned(image: Bytes) -> Array:
    levels = image >> 3
    return (
        (levels[..., 0].astype(np.int16) << 10)
        | (levels[..., 1].astype(np.int16) << 5)
        | levels[..., 2]
    )


def histogram(bins: Array) -> Array:
    return np.bincount(bins.ravel(), minlength=BINS)


def fit(counts: Array, start: Mixture | None = None) -> Mixture:
    """Take two steps of expectation maximisation, which never lower the histogram's likelihood."""
    bins = np.flatnonzero(counts)
    colours, weights = _CENTRES[bins], counts[bins]
    mixture = start or _k_means(colours, weights)
    for _ in range(2):
        logs = mixture.logs(bins)
        mixture = _moments(colours, np.exp(logs - _log_sum(logs)) * weights)
    return mixture


def _k_means(colours: Array, weights: Array) -> Mixture:
    """Start from the dark, middle and bright thirds, so that the result is repeatable."""
    levels = np.quantile(
        colours.sum(1), (1 / 6, 1 / 2, 5 / 6), weights=weights, method="inverted_cdf"
    )
    distances = abs(colours.sum(1) - levels[:, None])
    for _ in range(3):
        mixture = _moments(
            colours, (distances.argmin(0) == np.arange(_COMPONENTS)[:, None]) * weights
        )
        distances = np.square(colours - mixture.means[:, None]).sum(2)
    return mixture


def _moments(colours: Array, shares: Array) -> Mixture:
    totals = shares.sum(1) + 1e-9
    means = shares @ colours / totals[:, None]
    offsets = colours - means[:, None]
    covariances = (offsets * shares[..., None]).transpose(0, 2, 1) @ offsets / totals[:, None, None]
    # Raising the small eigenvalues is the likeliest fit under a floor; adding to them is not.
    variances, axes = np.linalg.eigh(covariances)
    return Mixture(
        totals / totals.sum(),
        means,
        axes * variances.clip(_LEAST_VARIANCE)[:, None] @ axes.transpose(0, 2, 1),
    )


def _log_sum(logs: Array) -> Array:
    top = logs.max(0)
    return top + np.log(np.exp(logs - top).sum(0))
