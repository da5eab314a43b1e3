"""What both resamplers share: batches, seeds, threads and the compiled table look-up."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from evalpair.stats.arrays import Floats

Item = TypeVar("Item")

BATCH = 16_384  # resamples held at once
LOOKUPS = 1 << 18  # table look-ups at a time: few enough to stay in cache
MOST_CHUNKS = 8


def batch_sizes(n_resamples: int) -> Iterator[int]:
    return (min(BATCH, n_resamples - done) for done in range(0, n_resamples, BATCH))


def generator(seed: int, *stream: int) -> np.random.Generator:
    """An independent generator for each stream of one seed."""
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(int(seed) % 2**64, spawn_key=stream)))


def random_words(rng: np.random.Generator, count: int, n_bytes: int) -> NDArray[np.uint8 | np.uint16]:
    raw = rng.bit_generator.random_raw(-(-count * n_bytes // 8))
    return raw.astype("<u8", copy=False).view(f"<u{n_bytes}")[:count]


def chunks(items: Sequence[Item], fewest: int) -> list[Sequence[Item]]:
    """Deal the items out evenly. The deal ignores the number of threads, and so do the results."""
    count = MOST_CHUNKS
    while count > 1 and count * fewest > len(items):
        count //= 2
    return [items[start::count] for start in range(count)]


def thread_count() -> int:
    if setting := os.environ.get("EVALPAIR_THREADS", "").strip():
        if not setting.isdecimal() or int(setting) < 1:
            raise ValueError(f"EVALPAIR_THREADS must be a positive integer, not {setting!r}")
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def add_chunks(work: Callable[[int], Floats], n_chunks: int) -> Floats:
    """work(0) + work(1) + ..., added in that order whichever thread finishes first."""
    threads = min(thread_count(), n_chunks)
    if threads == 1:
        return np.add.reduce([work(chunk) for chunk in range(n_chunks)])
    with ThreadPoolExecutor(threads) as pool:
        return np.add.reduce(list(pool.map(work, range(n_chunks))))


class TableSums:
    """Sums table entries over segments of an index array.

    That is a sparse matrix of ones times a vector, which SciPy does in one compiled pass without the GIL.
    """

    def __init__(self) -> None:
        self._ones = np.ones(0)

    def __call__(self, tables: Floats, indices: NDArray[np.int32], edges: NDArray[np.int32]) -> list[Floats]:
        from scipy.sparse import csr_array

        # SciPy copies a view of a much larger array, so the buffer also shrinks.
        if not indices.size <= self._ones.size <= 2 * indices.size:
            self._ones = np.ones(indices.size + indices.size // 8)
        picks = csr_array((self._ones[: indices.size], indices, edges), (edges.size - 1, tables.shape[1]))
        return [picks @ table for table in tables]
