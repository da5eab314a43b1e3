"""Draw clusters with replacement and total their columns, without visiting each draw in Python.

The multinomial is split exactly by binomials over pieces: a run of equal clusters needs only its count,
and in a block of 256 clusters a random 16-bit word picks two at once from a table of pair sums.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from evalpair.stats.arrays import Floats, Integers, runs
from evalpair.stats.sampling import LOOKUPS, add_chunks, batch_sizes, chunks, generator, picker, random_below

BLOCK = 256
LONG_RUN = 96  # from here, one binomial draw is cheaper than drawing equal clusters one by one


class Piece(NamedTuple):
    columns: Floats  # one entry for a run of equal clusters, else an entry a cluster
    n_clusters: int


def resampled_totals(columns: Floats, n_resamples: int, seed: int) -> Iterator[Floats]:
    """Batches of column totals, shaped (column, resample), from sorted columns shaped (column, cluster)."""
    dealt = chunks(_pieces(columns), fewest=2 if columns.shape[1] > 3 * BLOCK else BLOCK)
    sizes = np.array([sum(piece.n_clusters for piece in chunk) for chunk in dealt])
    for batch, size in enumerate(batch_sizes(n_resamples)):
        counts = generator(seed, 2, batch).multinomial(sizes.sum(), sizes / sizes.sum(), size)
        yield add_chunks(partial(_draw_pieces, dealt, counts, seed, batch), len(dealt))


def _pieces(columns: Floats) -> list[Piece]:
    starts, lengths = runs(*columns)
    is_run = lengths >= LONG_RUN
    rest = columns.compress(np.repeat(~is_run, lengths), axis=1)
    blocks = [rest[:, start : start + BLOCK] for start in range(0, rest.shape[1], BLOCK)]
    return [Piece(block, block.shape[1]) for block in blocks] + [
        Piece(columns[:, start : start + 1], int(length))
        for start, length in zip(starts[is_run], lengths[is_run], strict=True)
    ]


def _draw_pieces(dealt: list[Sequence[Piece]], counts: Integers, seed: int, batch: int, chunk: int) -> Floats:
    rng = generator(seed, 3, batch, chunk)
    pieces, draws_left = dealt[chunk], counts[:, chunk]
    clusters_left = sum(piece.n_clusters for piece in pieces)
    totals = np.zeros((len(pieces[0].columns), draws_left.size))
    for columns, n_clusters in pieces:
        is_last = n_clusters == clusters_left
        draws = draws_left if is_last else rng.binomial(draws_left, n_clusters / clusters_left)
        draws_left, clusters_left = draws_left - draws, clusters_left - n_clusters
        if columns.shape[1] == 1:
            totals += columns * draws
        else:
            _add_block(totals, columns, draws, rng)
    return totals


def _add_block(totals: Floats, columns: Floats, draws: Integers, rng: np.random.Generator) -> None:
    n_columns, width = columns.shape
    if (is_odd := draws & 1).any():
        totals += columns.take(random_below(rng, draws.size, width), axis=1) * is_odd
    tables = np.add(columns[:, :, None], columns[:, None, :]).reshape(n_columns, -1)
    all_edges = np.zeros(draws.size + 1, np.int32)
    np.cumsum(draws >> 1, out=all_edges[1:])
    step = 2 * LOOKUPS // width
    for start in range(0, draws.size, step):
        edges = all_edges[start : start + step + 1] - all_edges[start]
        picks = picker(random_below(rng, int(edges[-1]), width**2), edges, width**2)
        for total, table in zip(totals, tables, strict=True):
            total[start : start + step] += picks @ table
