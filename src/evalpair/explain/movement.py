"""How each unit and cluster moved, and its share of the total change."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from evalpair import tables
from evalpair.estimate.estimates import Estimate
from evalpair.rows.comparison import ClusterRow, DeltaBinRow
from evalpair.rows.keys import STATUSES
from evalpair.run import Floats, Indices
from evalpair.stats.statistics.classes import Accuracy
from evalpair.stats.statistics.mean import Mean, PassRate
from evalpair.verify import PairedScores

CHANGES = ("loss", "tie", "gain", "dropped")
LOSS, TIE, GAIN, DROPPED = range(4)
CLUSTERS_KEPT = 100
BINS = 41


class Movement:
    """Arrays with an entry for every paired unit; NaN where the treatment drops the pair."""

    def __init__(self, pairs: PairedScores, estimate: Estimate | None) -> None:
        self.pairs = pairs
        self.baseline, self.candidate = pairs.baseline.means, pairs.candidate.means
        if pairs.rule.prediction:  # a class or a text has no value of its own
            self.baseline = self.candidate = np.full(len(pairs), np.nan)
        self.deltas, self.contributions = np.full(len(pairs), np.nan), np.zeros(len(pairs))
        self.changes = np.full(len(pairs), DROPPED, np.int8)
        self.total = 0.0
        if estimate is None:
            return
        treated = estimate.treated
        deltas = np.where(np.abs(treated.deltas) <= estimate.sums.tolerance, 0.0, treated.deltas)
        self.baseline, self.candidate = self.baseline.copy(), self.candidate.copy()
        if isinstance(pairs.statistic, Mean | PassRate | Accuracy) and not treated.correction:
            self.baseline[treated.rows], self.candidate[treated.rows] = treated.baseline, treated.candidate
        self.deltas[treated.rows] = deltas
        self.changes[treated.rows] = np.sign(deltas) * pairs.sign + TIE
        weights = treated.weights
        self.contributions[treated.rows] = deltas / len(deltas) if weights is None else deltas * weights / weights.sum()
        self.total = estimate.delta

    def share(self, contribution: float) -> float | None:
        return float(contribution) / self.total + 0.0 if self.total else None

    def count(self, change: int) -> int:
        return int(np.count_nonzero(self.changes == change))

    @cached_property
    def cluster_contributions(self) -> Floats:
        clusters = self.pairs.clusters
        return np.zeros(0) if clusters is None else np.bincount(clusters, self.contributions).astype(float)

    def moved_clusters(self, most: int) -> Indices:
        return largest(np.abs(self.cluster_contributions), most)

    def cluster_rows(self) -> list[ClusterRow]:
        clusters, labels = self.pairs.clusters, self.pairs.cluster_labels
        if clusters is None or labels is None:
            return []
        sizes = np.bincount(clusters, self.changes != DROPPED)
        sums = np.bincount(clusters, np.nan_to_num(self.deltas))
        return [
            {
                "cluster": labels[code].as_py(),
                "n_units": int(sizes[code]),
                "delta": float(sums[code] / sizes[code]) if sizes[code] else None,
                "contribution": float(self.cluster_contributions[code]),
                "share_of_change": self.share(self.cluster_contributions[code]),
            }
            for code in self.moved_clusters(CLUSTERS_KEPT).tolist()
        ]

    def histogram_rows(self) -> list[DeltaBinRow]:
        deltas = self.deltas[self.changes != DROPPED]
        if not len(deltas):
            return []
        reach = float(np.abs(deltas).max()) or 1.0
        counts, edges = np.histogram(deltas / reach, BINS, (-1, 1))
        bins = zip((edges[:-1] * reach).tolist(), (edges[1:] * reach).tolist(), counts.tolist(), strict=True)
        return [{"bin_low": low, "bin_high": high, "n_units": size} for low, high, size in bins]

    @cached_property
    def columns(self) -> dict[str, pa.Array]:
        """The `deltas` view's own columns."""
        pairs = self.pairs
        clusters = pa.nulls(len(pairs), pa.int32()) if pairs.clusters is None else pairs.clusters
        return {
            "dataset": tables.labels(pairs.dataset_codes, pairs.datasets),
            "unit_id": pairs.unit_ids,
            "cluster": tables.labels(clusters, [] if pairs.cluster_labels is None else pairs.cluster_labels),
            "baseline_value": pa.array(self.baseline, from_pandas=True),
            "candidate_value": pa.array(self.candidate, from_pandas=True),
            "delta": pa.array(self.deltas, from_pandas=True),
            "change": tables.labels(self.changes, CHANGES),
            "baseline_status": tables.labels(pairs.baseline.statuses, STATUSES),
            "candidate_status": tables.labels(pairs.candidate.statuses, STATUSES),
        }


def largest(sizes: Floats, most: int, *tie_breakers: np.ndarray) -> Indices:
    """Positions of the largest sizes, in order; ties go to the smallest tie-breaker, then to the first."""
    contenders = np.arange(len(sizes))
    if len(sizes) > most:
        contenders = np.flatnonzero(sizes >= np.partition(sizes, -most)[-most])
    keys = [key[contenders] for key in reversed(tie_breakers)]
    return contenders[np.lexsort([*keys, -sizes[contenders]])[:most]]
