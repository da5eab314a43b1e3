"""The exact sign-flip distribution of sums that are multiples of one step."""

import math

import numpy as np
from numpy.typing import NDArray

from evalpair.stats.arrays import Floats, Integers, runs

MOST_STEPS = 4096  # in one magnitude
MOST_WORK = 2e7  # array elements touched; beyond it sampling is cheaper
CALL_WORK = 3000  # a NumPy call costs about as much as this many elements


def lattice_null(magnitudes: Floats, tolerance: float) -> tuple[Floats, Floats] | None:
    """Possible totals and their probabilities; None off a lattice, or where that would be slow."""
    starts, counts = runs(magnitudes)
    step = _common_step(magnitudes[starts], tolerance)
    if step is None:
        return None
    tally = np.bincount(np.rint(magnitudes[starts] / step).astype(np.intp), counts).astype(np.intp)
    multiples = np.flatnonzero(tally)
    counts = tally[multiples]
    if multiples[0] == 0:
        return None
    kept = np.minimum(counts, 2 * _reach(counts))
    if (kept.sum() - kept.max()) * (float((kept * multiples).sum()) + CALL_WORK) > MOST_WORK:
        return None

    mass = np.ones(1)
    for at in np.argsort(-counts, kind="stable"):
        mass = _convolve(mass, _fair_binomial(int(counts[at])), int(multiples[at]))
    return step * np.arange(1 - mass.size, mass.size, 2, dtype=np.float64), mass


def _common_step(values: Floats, tolerance: float) -> float | None:
    """The largest step of which all the sorted values are multiples, within the tolerance."""

    def is_off(tried: Floats, step: Floats | float) -> NDArray[np.bool_]:
        return np.abs(tried - np.rint(tried / step) * step) > tolerance

    largest, parts = float(values[-1]), 1
    while (off := is_off(values, largest / parts)).any():
        finer = np.arange(2 * parts, MOST_STEPS + 1, parts)
        fitting = finer[~is_off(values[off.argmax()], largest / finer)]
        if not fitting.size:
            return None
        parts = int(fitting[0])
    return largest / parts


def _reach(count: Integers | int) -> Floats:
    """Forty standard deviations from its middle, a fair binomial's mass has underflowed."""
    return np.ceil(20 * np.sqrt(count))


def _fair_binomial(count: int) -> Floats:
    if count <= 56:  # these are exact in floating point
        return np.array([math.comb(count, heads) / 2**count for heads in range(count + 1)])
    middle = (count + 1) // 2
    heads = np.arange(middle, min(count, middle + int(_reach(count))))
    upper = np.concatenate(([1.0], np.cumprod((count - heads) / (heads + 1))))
    mass = np.concatenate((upper[::-1], upper if count % 2 else upper[1:]))
    return mass / mass.sum()


def _convolve(mass: Floats, taps: Floats, stride: int) -> Floats:
    """Direct, because an FFT loses small tails and np.convolve's BLAS sums vary with the threads."""
    result = np.zeros(mass.size + stride * (taps.size - 1))
    if mass.size == 1:
        result[::stride] = taps
        return result
    for at, tap in enumerate(taps.tolist()):
        result[at * stride : at * stride + mass.size] += tap * mass
    return result
