"""Random sign flips of cluster sums."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from evalpair.stats.arrays import Floats, runs
from evalpair.stats.sampling import LOOKUPS, add_chunks, batch_sizes, chunks, generator, picker, random_words

BLOCK = 512  # most magnitudes whose tables are in use at once
LONG_RUN = 256  # from here, one binomial draw is cheaper than a bit for each equal magnitude


def signed_sums(magnitudes: Floats) -> Floats:
    """The sums under every choice of signs, along the first axis."""
    sums = np.zeros((1, *magnitudes.shape[1:]))
    for magnitude in magnitudes:
        sums = np.concatenate((sums - magnitude, sums + magnitude))
    return sums


def flipped_totals(magnitudes: Floats, n_resamples: int, seed: int) -> Iterator[Floats]:
    """Batches of totals of the sorted magnitudes under random signs."""
    starts, lengths = runs(magnitudes)
    is_long = lengths >= LONG_RUN
    rest = magnitudes[np.repeat(~is_long, lengths)]
    octets = np.concatenate((rest, np.zeros(-rest.size % 8))).reshape(-1, 8)
    blocks = np.array_split(octets, -(-octets.size // BLOCK)) if rest.size else []
    dealt = chunks(blocks, fewest=4)
    for batch, size in enumerate(batch_sizes(n_resamples)):
        totals = add_chunks(partial(_flip_blocks, dealt, size, seed, batch), len(dealt))
        for run, (start, length) in enumerate(zip(starts[is_long], lengths[is_long], strict=True)):
            positive = generator(seed, 1, batch, run).binomial(length, 0.5, size)
            totals += magnitudes[start] * (2 * positive - length)
        yield totals


def _flip_blocks(dealt: list[Sequence[Floats]], size: int, seed: int, batch: int, chunk: int) -> Floats:
    """A random byte picks one of the 256 signed sums of eight magnitudes."""
    rng, totals, width = generator(seed, 0, batch, chunk), np.zeros(size), 0
    for octets in dealt[chunk]:
        table = signed_sums(octets.T).T.ravel()
        if len(octets) != width:  # only the indices change from block to block
            width = len(octets)
            rows = math.ceil(size / math.ceil(size * width / LOOKUPS))
            offsets = np.tile(np.arange(width, dtype=np.int32) * 256, rows)
            picks = picker(offsets.copy(), np.arange(0, offsets.size + 1, width, dtype=np.int32), table.size)
        for start in range(0, size, rows):
            np.add(random_words(rng, offsets.size, 1), offsets, out=picks.indices)
            totals[start : start + rows] += (picks @ table)[: size - start]
    return totals
