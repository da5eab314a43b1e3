"""What both resamplers share: batches, seeds, threads and the compiled table look-up."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from evalpair.stats.arrays import Floats

Item = TypeVar("Item")

BATCH = 16_384  # resamples held at once
# Table look-ups at a time. A small job loses most to faulting in fresh memory, threads to handing over the GIL.
LOOKUPS_ALONE, LOOKUPS_THREADED = 1 << 16, 1 << 18
MOST_CHUNKS = 8


def batch_sizes(n_resamples: int) -> Iterator[int]:
    return (min(BATCH, n_resamples - done) for done in range(0, n_resamples, BATCH))


def generator(seed: int, *stream: int) -> np.random.Generator:
    """An independent generator for each stream of one seed."""
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(int(seed) % 2**64, spawn_key=stream)))


def random_words(rng: np.random.Generator, count: int, n_bytes: int) -> NDArray[np.uint8 | np.uint16]:
    raw = rng.bit_generator.random_raw(-(-count * n_bytes // 8))
    return raw.astype("<u8", copy=False).view(f"<u{n_bytes}")[:count]


def random_below(rng: np.random.Generator, count: int, limit: int) -> NDArray[np.int32]:
    """Uniform integers, for a limit from 2 to 2^16. Faster than `rng.integers`, which gets only the rejects."""
    words, copies = random_words(rng, count, 2), 2**16 // limit
    numbers = (words // np.uint16(copies) if copies > 1 else words).astype(np.int32)
    if limit * copies < 2**16:
        rejects = np.flatnonzero(words >= limit * copies)
        numbers[rejects] = rng.integers(limit, size=rejects.size, dtype=np.int32)
    return numbers


def chunks(items: Sequence[Item], fewest: int) -> list[Sequence[Item]]:
    """Deal the items out evenly. The deal ignores the number of threads, and so do the results."""
    count = MOST_CHUNKS
    while count > 1 and count * fewest > len(items):
        count //= 2
    return [items[start::count] for start in range(count)]


def lookups_at_once(n_chunks: int) -> int:
    return LOOKUPS_ALONE if n_chunks == 1 else LOOKUPS_THREADED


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


def picker(indices: NDArray[np.int32], edges: NDArray[np.int32], n_entries: int) -> Any:
    """`picker @ table` sums the table's entries over each segment of the indices.

    It is a sparse matrix of ones, which SciPy multiplies in one compiled pass without the GIL.
    """
    from scipy.sparse import csr_array

    ones = _ones(indices.size.bit_length())[: indices.size]
    return csr_array((ones, indices, edges), (edges.size - 1, n_entries))


@cache
def _ones(bits: int) -> Floats:
    """By powers of two, since SciPy copies a view of a much larger array."""
    return np.ones(max(1, 2**bits - 1))
