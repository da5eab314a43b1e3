"""The cluster-robust standard error of a mean and its degrees of freedom."""

import math

import numpy as np

from evalpair.stats.arrays import Floats


def t_quantile(df: float, alpha: float) -> float:
    """The value that Student's t exceeds with probability alpha; infinite df gives the normal's."""
    from scipy.special import ndtri, stdtrit

    return -float(ndtri(alpha) if math.isinf(df) else stdtrit(df, alpha))


def jackknife_error(influence: Floats, shares: Floats) -> float:
    """The CR3 standard error, from each cluster's summed influence on the estimate and its share."""
    return math.sqrt(float(np.square(influence / (1 - shares)).sum()))


def residual_moments(shares: Floats, variances: Floats, inflation: Floats, copies: float = 1.0) -> tuple[float, float]:
    """The mean and Satterthwaite df of sum(inflation * residual^2), over clusters repeated `copies` times.

    With h the shares and v the variances of the clusters' sums, the residuals have covariance
    diag(v) - hv' - vh' + sum(v) hh'. Its low rank gives both traces without a matrix.
    """

    def add(terms: Floats) -> float:
        return copies * float(terms.sum())

    h, v, a = shares, variances, inflation
    whole = add(v)
    low_rank = h * (whole * h - 2 * v)
    hh, hv, vv = add(a * h * h), add(a * h * v), add(a * v * v)
    trace = add(a * (v + low_rank))
    trace_of_square = add(a * a * v * (v + 2 * low_rank)) + (whole * hh - hv) ** 2 + hv**2 + 2 * hh * (vv - whole * hv)
    df = trace**2 / trace_of_square if trace_of_square > 0 else 1.0
    return trace, max(1.0, min(df, copies * h.size - 1))


def degrees_of_freedom(shares: Floats, variances: Floats, copies: float = 1.0) -> float:
    """Bell and McCaffrey's df. `variances` are those of the clusters' sums if units were independent."""
    if shares.min() == shares.max() and variances.min() == variances.max():
        return copies * shares.size - 1.0
    return residual_moments(shares, variances, 1 / (1 - shares), copies)[1]
