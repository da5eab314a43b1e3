"""The exact sign-flip distribution of sums that are multiples of one step."""

import math

import numpy as np
from numpy.typing import NDArray

from evalpair.stats.arrays import Floats, Integers, runs

MOST_STEPS = 4096  # in one magnitude
MOST_WORK = 2e7  # array elements touched; beyond it sampling is cheaper
CALL_WORK = 3000  # a NumPy call costs about as much as this many elements


def lattice_null(magnitudes: Floats, tolerance: float) -> tuple[Floats, Floats] | None:
    """The possible totals and their probabilities. None if there is no common step, or if this would be slow."""
    starts, counts = runs(magnitudes)
    step = _common_step(magnitudes[starts], tolerance)
    if step is None:
        return None
    tally = np.bincount(np.rint(magnitudes[starts] / step).astype(np.intp), counts).astype(np.intp)
    multiples = np.flatnonzero(tally)
    counts = tally[multiples]
    if multiples[0] == 0:
        return None
    kept = np.minimum(counts, 2 * _underflow_distance(counts))
    if (kept.sum() - kept.max()) * (float((kept * multiples).sum()) + CALL_WORK) > MOST_WORK:
        return None

    mass = np.ones(1)
    for index in np.argsort(-counts, kind="stable"):
        mass = _convolve(mass, _fair_binomial(int(counts[index])), int(multiples[index]))
    return step * np.arange(1 - mass.size, mass.size, 2, dtype=np.float64), mass


def _common_step(values: Floats, tolerance: float) -> float | None:
    """The largest step of which all the sorted values are multiples, within the tolerance."""

    def is_not_multiple(tried: Floats, step: Floats | float) -> NDArray[np.bool_]:
        return np.abs(tried - np.rint(tried / step) * step) > tolerance

    largest, parts = float(values[-1]), 1
    while (misfits := is_not_multiple(values, largest / parts)).any():
        finer = np.arange(2 * parts, MOST_STEPS + 1, parts)
        fitting = finer[~is_not_multiple(values[misfits.argmax()], largest / finer)]
        if not fitting.size:
            return None
        parts = int(fitting[0])
    return largest / parts


def _underflow_distance(count: Integers | int) -> Floats:
    """Forty standard deviations of a fair binomial. Further from its middle, the probabilities underflow."""
    return np.ceil(20 * np.sqrt(count))


def _fair_binomial(count: int) -> Floats:
    if count <= 56:  # these are exact in floating point
        return np.array([math.comb(count, heads) / 2**count for heads in range(count + 1)])
    middle = (count + 1) // 2
    heads = np.arange(middle, min(count, middle + int(_underflow_distance(count))))
    upper = np.concatenate(([1.0], np.cumprod((count - heads) / (heads + 1))))
    mass = np.concatenate((upper[::-1], upper if count % 2 else upper[1:]))
    return mass / mass.sum()


def _convolve(mass: Floats, kernel: Floats, stride: int) -> Floats:
    """Convolves directly, because an FFT loses small tails and np.convolve's BLAS sums vary with the threads."""
    result = np.zeros(mass.size + stride * (kernel.size - 1))
    if mass.size == 1:
        result[::stride] = kernel
        return result
    for index, weight in enumerate(kernel.tolist()):
        result[index * stride : index * stride + mass.size] += weight * mass
    return result
