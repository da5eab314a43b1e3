"""Notice an attribute whose groups move together."""

import numpy as np
from numpy.typing import ArrayLike

from evalpair.stats.arrays import as_scores, cluster_codes, cluster_sizes, cluster_totals, total


def clustering_p(deltas: ArrayLike, labels: ArrayLike) -> float:
    """A one-way ANOVA p against "the labels say nothing about the deltas"; 1 where it cannot be asked.

    Sparse or heavy-tailed deltas make F too eager, so the share of variance between groups is referred
    to a beta distribution with the exact mean and variance that it has when the labels are shuffled.
    """
    from scipy.special import betaincc

    values = as_scores(deltas, "deltas")
    n = values.size
    codes = cluster_codes(labels, n)
    sizes = cluster_sizes(codes, n)
    k = sizes.size
    if n < 4 or k in (1, n) or np.ptp(values) <= 1e-12 * np.abs(values).max():
        return 1.0
    centred = values - total(values) / n
    scaled = centred / np.abs(centred).max()
    scaled /= np.sqrt(total(np.square(scaled)))
    between = total(np.square(cluster_totals(scaled, codes)) / sizes)

    # Box and Watson's correction: the kurtosis of the deltas times the unevenness of the groups.
    kurtosis = (n - 1) * (n * (n + 1) * total(np.square(np.square(scaled))) - 3 * (n - 1)) / ((n - 2) * (n - 3))
    unevenness = total(1 / sizes) - k * k / n - 2 * (k - 1) * (n - k) / (n * (n + 1))
    mean = (k - 1) / (n - 1)
    variance = 2 * mean * (1 - mean) / (n + 1) + kurtosis * unevenness / (n - 1) ** 2
    if variance <= 1e-9 * mean / n or variance >= mean * (1 - mean):
        return 1.0
    concentration = mean * (1 - mean) / variance - 1
    p = betaincc(mean * concentration, (1 - mean) * concentration, min(between, 1.0))
    return max(float(p), float(np.finfo(np.float64).tiny))
