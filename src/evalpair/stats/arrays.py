"""Checked inputs, and sums that do not depend on the order of the rows."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]

LARGEST_SCORE = 1e100  # squares of sums must not overflow
SMALLEST_ALPHA = 1e-6  # resolving a smaller tail takes too many resamples


def as_scores(values: ArrayLike, name: str, length: int | None = None) -> Floats:
    try:
        scores = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from None
    if scores.ndim != 1 or scores.size == 0:
        raise ValueError(f"{name} must be a non-empty, one-dimensional array; its shape is {scores.shape}")
    if length is not None and scores.size != length:
        raise ValueError(f"{name} has {scores.size} values, but there are {length} units")
    if not -LARGEST_SCORE <= scores.min() <= scores.max() <= LARGEST_SCORE:
        at = int(np.argmin(np.abs(scores) <= LARGEST_SCORE))
        raise ValueError(f"{name}[{at}] is {scores[at]}; values must be finite and within {LARGEST_SCORE:g}")
    return scores


def check_alpha(alpha: float) -> None:
    if not SMALLEST_ALPHA <= alpha < 0.5:
        raise ValueError(f"alpha is one-sided and must be from {SMALLEST_ALPHA:g} to below 0.5, not {alpha}")


def check_resamples(n_resamples: int) -> None:
    if not isinstance(n_resamples, int | np.integer) or n_resamples < 1:
        raise ValueError(f"n_resamples must be a positive integer, not {n_resamples!r}")


def cluster_codes(clusters: ArrayLike | None, n_units: int) -> Integers | None:
    """Number the clusters from 0 without gaps; None when every unit is its own cluster."""
    if clusters is None:
        return None
    labels = np.asarray(clusters)
    if labels.shape != (n_units,):
        raise ValueError(f"clusters needs a label for each of {n_units} units; its shape is {labels.shape}")
    if labels.dtype.kind in "iu" and labels.min() >= 0 and labels.max() < 2 * n_units:
        codes = (np.cumsum(np.bincount(labels.astype(np.intp, copy=False)) > 0) - 1)[labels]
    elif labels.dtype.kind in "Of":
        seen: dict[object, int] = {}
        codes = np.array([seen.setdefault(label, len(seen)) for label in labels.tolist()])
        if any(map(_is_missing, seen)):
            raise ValueError("clusters has a missing label; give every unit one")
    else:
        codes = np.unique(labels, return_inverse=True)[1]
    return None if codes.max() + 1 == n_units else codes


def _is_missing(label: object) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas' NA has no truth value
        return True


def _exactly_summable(values: Floats) -> list[Floats]:
    """Split values into parts on grids so coarse that adding a part never rounds.

    After Demmel and Nguyen's reproducible summation. The remainder after two parts is below rounding error.
    """
    largest = max(float(values.max()), -float(values.min()))
    bits = 52 - values.size.bit_length()
    grid = math.ldexp(1.0, max(math.frexp(largest)[1] - bits, -960))
    coarse = np.rint(values * (1 / grid)) * grid
    rest = values - coarse
    if not rest.any():
        return [coarse]
    grid = math.ldexp(grid, -bits)
    return [coarse, np.rint(rest * (1 / grid)) * grid]


def total(values: Floats) -> float:
    """The sum, with the same bits for any order of the values."""
    return sum(float(part.sum()) for part in _exactly_summable(values))


def cluster_totals(values: Floats, codes: Integers | None) -> Floats:
    """Each cluster's sum, with the same bits for any order of the values."""
    if codes is None:
        return values
    return np.add.reduce([np.bincount(codes, part) for part in _exactly_summable(values)])


def cluster_sizes(codes: Integers | None, n_units: int) -> Floats:
    return np.ones(n_units) if codes is None else np.bincount(codes).astype(np.float64)


def runs(*columns: Floats) -> tuple[Integers, Integers]:
    """The start and length of each run of equal rows in sorted columns."""
    changes = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    edges = np.flatnonzero(np.concatenate(([True], changes, [True])))
    return edges[:-1], edges[1:] - edges[:-1]
