"""Paired, cluster-aware statistics: arrays in, numbers out."""

from evalpair.stats.betting import unseen_share
from evalpair.stats.bootstrap import resamples_for
from evalpair.stats.bounds import Interval, bound, interval, mean_interval
from evalpair.stats.changes import Change, quantile_change, ratio_change
from evalpair.stats.clustering import clustering_p
from evalpair.stats.multiplicity import holm
from evalpair.stats.permutation import PermutationResult, permutation_test, sign_flip
from evalpair.stats.power import Design, SampleSize, joint_power, power_at, size_needed, smallest_margin
from evalpair.stats.sampling import thread_count
from evalpair.stats.sums import ClusterSums, summarize, summarize_scores

__all__ = [
    "Change",
    "ClusterSums",
    "Design",
    "Interval",
    "PermutationResult",
    "SampleSize",
    "bound",
    "clustering_p",
    "holm",
    "interval",
    "joint_power",
    "mean_interval",
    "permutation_test",
    "power_at",
    "quantile_change",
    "ratio_change",
    "resamples_for",
    "sign_flip",
    "size_needed",
    "smallest_margin",
    "summarize",
    "summarize_scores",
    "thread_count",
    "unseen_share",
]
