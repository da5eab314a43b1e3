"""What both resamplers share: batches, seeds, threads and the compiled table look-up."""

import copy
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from evalpair.stats.arrays import Floats

Item = TypeVar("Item")

BATCH = 16_384  # resamples held at once
LOOKUPS = 1 << 17  # at a time: more overflow the cache, and with fewer, threads wait for the GIL
MOST_CHUNKS = 8

# Until glibc has seen a larger block freed, it gives each batch's memory back, and page faults double a small job.
np.empty(1 << 23, np.uint8)


def batch_sizes(n_resamples: int) -> Iterator[int]:
    return (min(BATCH, n_resamples - done) for done in range(0, n_resamples, BATCH))


def generator(seed: int, *stream: int) -> np.random.Generator:
    """An independent generator for each stream of one seed."""
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(int(seed) % 2**64, spawn_key=stream)))


def random_words(rng: np.random.Generator, count: int, n_bytes: int) -> NDArray[np.unsignedinteger[Any]]:
    raw = rng.bit_generator.random_raw(-(-count * n_bytes // 8))
    return raw.astype("<u8", copy=False).view(f"<u{n_bytes}")[:count]


def random_below(rng: np.random.Generator, count: int, limit: int) -> NDArray[np.int32]:
    """Uniform integers, for a limit from 2 to 2^16. Faster than `rng.integers`, which gets only the rejects."""
    n_bytes = 2 if 2**16 % limit < 2**10 else 4  # wider words cost less than many rejects
    words, copies = random_words(rng, count, n_bytes), 256**n_bytes // limit
    if copies > 1:
        words //= copies
    numbers = words.astype(np.int32) if n_bytes == 2 else words.view("<i4")
    if 256**n_bytes % limit and words.max(initial=0) >= limit:
        rejects = np.flatnonzero(words >= limit)
        numbers[rejects] = rng.integers(limit, size=rejects.size, dtype=np.int32)
    return numbers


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
    run = map if n_chunks == 1 else _pool(thread_count(), os.getpid()).map
    return np.add.reduce(list(run(work, range(n_chunks))))


@lru_cache(1)
def _pool(threads: int, process_id: int) -> ThreadPoolExecutor:
    """Shared, since more threads than cores evict each other's tables. A forked child needs its own."""
    return ThreadPoolExecutor(threads, "evalpair")


def picker(indices: NDArray[np.int32], edges: NDArray[np.int32], n_entries: int) -> Any:
    """`picker @ table` sums the table's entries over each segment of the indices.

    It is a sparse matrix of ones, which SciPy multiplies in one compiled pass without the GIL.
    """
    picks = copy.copy(_empty_matrix(edges.size - 1, n_entries))
    picks.data, picks.indices, picks.indptr = _ones(indices.size.bit_length())[: indices.size], indices, edges
    return picks


@lru_cache(16)
def _empty_matrix(n_rows: int, n_columns: int) -> Any:
    """Filling in a copy skips the constructor's checks, which take a fifth of a small job."""
    from scipy.sparse import csr_array

    return csr_array((n_rows, n_columns))


@cache
def _ones(bits: int) -> Floats:
    """By powers of two, so that few are kept."""
    return np.ones(max(1, 2**bits - 1))
