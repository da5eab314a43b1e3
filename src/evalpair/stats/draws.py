"""Draw clusters with replacement and total their columns, without visiting each draw in Python.

The clusters are split into pieces, and binomials decide how many draws each piece gets, which gives exactly
the multinomial distribution. A run of equal clusters needs only that count. In a block of 256 clusters,
a random 16-bit word picks two clusters at once from a table of pair sums.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from evalpair.stats.arrays import Floats, Integers, runs
from evalpair.stats.sampling import (
    LOOKUPS_PER_CALL,
    add_chunks,
    batch_sizes,
    generator,
    lookup_matrix,
    random_below,
    scratch,
    split_into_chunks,
)

BLOCK = 256
LONG_RUN = 96  # from this length, one binomial draw is cheaper than drawing equal clusters one by one


class Piece(NamedTuple):
    columns: Floats  # one entry for a whole run of equal clusters; otherwise one entry per cluster
    n_clusters: int


def resampled_totals(columns: Floats, n_resamples: int, seed: int) -> Iterator[Floats]:
    """Batches of column totals, shaped (column, resample), from sorted columns shaped (column, cluster)."""
    chunks = split_into_chunks(_pieces(columns), min_size=2 if columns.shape[1] > 3 * BLOCK else BLOCK)
    sizes = np.array([sum(piece.n_clusters for piece in chunk) for chunk in chunks])
    for batch, size in enumerate(batch_sizes(n_resamples)):
        counts = generator(seed, 2, batch).multinomial(sizes.sum(), sizes / sizes.sum(), size)
        yield add_chunks(partial(_draw_pieces, chunks, counts, seed, batch), len(chunks))


def _pieces(columns: Floats) -> list[Piece]:
    starts, lengths = runs(*columns)
    is_run = lengths >= LONG_RUN
    rest = columns.compress(np.repeat(~is_run, lengths), axis=1)
    blocks = [rest[:, start : start + BLOCK] for start in range(0, rest.shape[1], BLOCK)]
    return [Piece(block, block.shape[1]) for block in blocks] + [
        Piece(columns[:, start : start + 1], int(length))
        for start, length in zip(starts[is_run], lengths[is_run], strict=True)
    ]


def _draw_pieces(chunks: list[Sequence[Piece]], counts: Integers, seed: int, batch: int, chunk: int) -> Floats:
    rng = generator(seed, 3, batch, chunk)
    pieces, draws_left = chunks[chunk], counts[:, chunk]
    clusters_left = sum(piece.n_clusters for piece in pieces)
    totals = np.zeros((len(pieces[0].columns), draws_left.size))
    for columns, n_clusters in pieces:
        if n_clusters == clusters_left:
            draws = draws_left
        else:
            draws = rng.binomial(draws_left, n_clusters / clusters_left)
            draws_left, clusters_left = draws_left - draws, clusters_left - n_clusters
        if columns.shape[1] == 1:
            totals += columns * draws
        else:
            _add_block(totals, columns, draws, rng)
    return totals


def _add_block(totals: Floats, columns: Floats, draws: Integers, rng: np.random.Generator) -> None:
    n_columns, width = columns.shape
    if (is_odd := (draws & 1).astype(bool)).any():
        # Pairs leave one draw over where the count is odd.
        totals += columns.take(random_below(rng, draws.size, width), axis=1) * is_odd
    tables = scratch("pair sums", n_columns * width**2, np.float64).reshape(n_columns, -1)
    np.add(columns[:, :, None], columns[:, None, :], out=tables.reshape(n_columns, width, width))
    all_edges = scratch("edges", draws.size + 1, np.int32)
    all_edges[0] = 0
    np.cumsum(draws >> 1, out=all_edges[1:])
    step = 2 * LOOKUPS_PER_CALL // width
    for start in range(0, draws.size, step):
        edges = all_edges[start : start + step + 1] - all_edges[start]
        n_pairs = int(edges[-1])
        indices = random_below(rng, n_pairs, width**2, out=scratch("indices", n_pairs, np.int32))
        lookups = lookup_matrix(indices, edges, width**2)
        for total, table in zip(totals, tables, strict=True):
            total[start : start + step] += lookups @ table
