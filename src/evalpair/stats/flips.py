"""Random sign flips of cluster sums."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from evalpair.stats.arrays import Floats, runs
from evalpair.stats.sampling import (
    LOOKUPS_PER_CALL,
    add_chunks,
    batch_sizes,
    generator,
    lookup_matrix,
    random_words,
    scratch,
    split_into_chunks,
)

BLOCK = 512  # the most magnitudes whose tables are in use at once
LONG_RUN = 256  # from this length, one binomial draw is cheaper than a bit for each equal magnitude


def signed_sums(magnitudes: Floats, out: Floats | None = None) -> Floats:
    """The sums under every choice of signs, along the first axis."""
    sums = np.empty((2 ** len(magnitudes), *magnitudes.shape[1:])) if out is None else out
    sums[0] = 0
    for position, magnitude in enumerate(magnitudes):
        known = sums[: 2**position]
        np.add(known, magnitude, out=sums[len(known) : 2 * len(known)])
        known -= magnitude
    return sums


def flipped_totals(magnitudes: Floats, n_resamples: int, seed: int) -> Iterator[Floats]:
    """Batches of totals of the sorted magnitudes under random signs."""
    starts, lengths = runs(magnitudes)
    is_long = lengths >= LONG_RUN
    rest = magnitudes[np.repeat(~is_long, lengths)]
    octets = np.concatenate((rest, np.zeros(-rest.size % 8))).reshape(-1, 8)
    blocks = np.array_split(octets, -(-octets.size // BLOCK)) if rest.size else []
    chunks = split_into_chunks(blocks, min_size=4)
    for batch, size in enumerate(batch_sizes(n_resamples)):
        totals = add_chunks(partial(_flip_blocks, chunks, size, seed, batch), len(chunks))
        for run, (start, length) in enumerate(zip(starts[is_long], lengths[is_long], strict=True)):
            positive = generator(seed, 1, batch, run).binomial(length, 0.5, size)
            totals += magnitudes[start] * (2 * positive - length)
        yield totals


def _flip_blocks(chunks: list[Sequence[Floats]], size: int, seed: int, batch: int, chunk: int) -> Floats:
    """A random byte picks one of the 256 signed sums of eight magnitudes."""
    rng, totals, width = generator(seed, 0, batch, chunk), np.zeros(size), 0
    for octets in chunks[chunk]:
        table = _table(octets)
        if len(octets) != width:  # blocks of the same width share their offsets and edges
            width = len(octets)
            rows = math.ceil(size / math.ceil(size * width / LOOKUPS_PER_CALL))
            offsets = scratch("offsets", rows * width, np.int32)
            offsets.reshape(rows, width)[:] = np.arange(width, dtype=np.int32) * 256
            edges = np.arange(0, offsets.size + 1, width, dtype=np.int32)
            indices = scratch("indices", offsets.size, np.int32)
            lookups = None
        for start in range(0, size, rows):
            np.add(random_words(rng, offsets.size, 1), offsets, out=indices)
            # A matrix that was built on our buffer sees the new indices. Rebuild it only if SciPy made a copy.
            if lookups is None or not np.may_share_memory(lookups.indices, indices):
                lookups = lookup_matrix(indices, edges, table.size)
            totals[start : start + rows] += (lookups @ table)[: size - start]
    return totals


def _table(octets: Floats) -> Floats:
    """The 256 signed sums of the first eight magnitudes, then those of the next eight, and so on."""
    width = len(octets)
    by_signs = scratch("signed sums", 256 * width, np.float64).reshape(256, width)
    table = scratch("table", 256 * width, np.float64)
    table.reshape(width, 256)[:] = signed_sums(np.ascontiguousarray(octets.T), out=by_signs).T
    return table
