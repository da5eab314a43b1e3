"""`evalpair.stats` beside evaluatio, ranx, evaltrust and SciPy, at 10,000 resamples."""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import scipy.stats

from benchmarks.measure import Rows, best_time, duration, ratio
from evalpair import stats

RESAMPLES = 10_000
SIZES = (100, 1_000, 10_000, 100_000, 1_000_000)
# A peer that would draw more than this is timed on fewer resamples, scaled up, and marked with ~.
PEER_DRAWS = 10**8


def scores(kind: str, n: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(n)
    baseline = rng.normal(size=n)
    candidate = baseline + rng.normal(0, 0.6, n)
    return (baseline, candidate) if kind == "continuous" else ((baseline > -0.5) * 1.0, (candidate > -0.5) * 1.0)


def peer_time(call: Callable[[int], object], n: int, draws: int = PEER_DRAWS) -> tuple[float, str]:
    """`call` takes the number of resamples. Only the part of its time that grows with them is scaled."""
    count = min(RESAMPLES, draws // n)
    call(2)
    seconds = best_time(partial(call, count), 0.5)
    if count == RESAMPLES:
        return seconds, duration(seconds)
    fixed = best_time(partial(call, 2), 0.2)
    seconds = fixed + (seconds - fixed) * RESAMPLES / (count - 2)
    return seconds, "~" + duration(seconds)


def best_batch(call: Callable[[int, int], object], n: int) -> int:
    """`call` takes the number of resamples and the size of a batch."""
    count = min(RESAMPLES, PEER_DRAWS // 10 // n)
    batches = {max(1, min(count, 2**bits // n)) for bits in (14, 16, 18, 20, 23)}
    return min(batches, key=lambda batch: best_time(partial(call, count, batch), 0.2))


def at_best_batch(call: Callable[[int, int], object], n: int) -> tuple[float, str]:
    batch = best_batch(call, n)
    return peer_time(lambda count: call(count, batch), n, PEER_DRAWS // 5)


def scipy_flips(values: np.ndarray, count: int, batch: int) -> object:
    return scipy.stats.permutation_test((values,), np.sum, permutation_type="samples", n_resamples=count, batch=batch)


def scipy_bootstrap(columns: tuple[np.ndarray, ...], count: int, batch: int) -> object:
    def mean(sums: np.ndarray, *sizes: np.ndarray, axis: int) -> np.ndarray:
        return sums.sum(axis) / sizes[0].sum(axis) if sizes else sums.mean(axis)

    return scipy.stats.bootstrap(
        columns, mean, paired=len(columns) > 1, n_resamples=count, batch=batch, method="percentile"
    )


def test_rows(_: Path) -> Rows:
    from evaluatio.inference.hypothesis import paired_permutation_test
    from ranx.statistical_tests import fisher_randomization_test

    yield "permutation test", "evalpair", "evaluatio", "ranx", "SciPy", "against the fastest"
    for kind in ("continuous", "pass/fail"):
        for n in SIZES:
            pair = scores(kind, n)
            ours = best_time(partial(stats.permutation_test, *pair))
            peers = [
                peer_time(partial(paired_permutation_test, *pair), n, 5 * PEER_DRAWS),
                peer_time(partial(fisher_randomization_test, *pair), n, PEER_DRAWS // 4),
                at_best_batch(partial(scipy_flips, pair[1] - pair[0]), n),
            ]
            yield (f"{kind}, {n:,} units", duration(ours), *(text for _, text in peers), ratio(min(peers)[0] / ours))


def interval_rows(_: Path) -> Rows:
    from evaltrust.stats.resampling import bootstrap_ci

    yield "deciding interval", "evalpair", "evaltrust", "SciPy", "against the faster"
    for kind in ("continuous", "pass/fail"):
        for n in SIZES:
            pair = scores(kind, n)
            ours, deltas = best_time(partial(stats.interval, *pair)), pair[1] - pair[0]
            peers = [
                peer_time(partial(bootstrap_ci, deltas, 0.95), n),
                at_best_batch(partial(scipy_bootstrap, (deltas,)), n),
            ]
            yield (f"{kind}, {n:,} units", duration(ours), *(text for _, text in peers), ratio(min(peers)[0] / ours))


def clustered_rows(_: Path) -> Rows:
    yield "uneven clusters of about 10", "test", "SciPy", "ratio", "interval", "SciPy", "ratio"
    for kind, n_clusters in product(("continuous", "pass/fail"), (100, 1_000, 10_000)):
        clusters = np.repeat(np.arange(n_clusters), np.random.default_rng(0).integers(1, 20, n_clusters))
        pair = scores(kind, len(clusters))
        sums, sizes = np.bincount(clusters, pair[1] - pair[0]), np.bincount(clusters) * 1.0
        cells = []
        for ours, theirs in (
            (stats.permutation_test, partial(scipy_flips, sums)),
            (stats.interval, partial(scipy_bootstrap, (sums, sizes))),
        ):
            seconds, (peer, text) = (best_time(partial(ours, *pair, clusters)), at_best_batch(theirs, n_clusters))
            cells += [duration(seconds), text, ratio(peer / seconds)]
        yield f"{kind}, {n_clusters:,} clusters", *cells
