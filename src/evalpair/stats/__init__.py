"""Paired, cluster-aware statistics: arrays in, numbers out."""

from evalpair.stats.betting import unseen_share
from evalpair.stats.bootstrap import resamples_for
from evalpair.stats.bounds import Interval, bound, interval, mean_interval
from evalpair.stats.multiplicity import holm
from evalpair.stats.permutation import PermutationResult, permutation_test, sign_flip
from evalpair.stats.sums import ClusterSums, summarize, summarize_scores

__all__ = [
    "ClusterSums",
    "Interval",
    "PermutationResult",
    "bound",
    "holm",
    "interval",
    "mean_interval",
    "permutation_test",
    "resamples_for",
    "sign_flip",
    "summarize",
    "summarize_scores",
    "unseen_share",
]
