"""Attributes whose units move together although nobody called them clusters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from evalpair import stats
from evalpair.estimate.treatments import TreatedScores
from evalpair.plan import Plan
from evalpair.run import TRUTH, Floats, Indices, find_metric
from evalpair.verify.pairs import PairedScores, encode

# Attributes with fewer values are slices, not clusters; the p is strict since every attribute is tried.
FEWEST_CLUSTERS, CLUSTERING_P = 5, 0.001
SMALLEST_DESIGN_EFFECT = 1.25  # below this, the interval barely widens even if each group moves as one


@dataclass(frozen=True)
class HiddenCluster:
    """A group's difficulty cancels in the deltas, so a floor can be clustered where its metric's test is not."""

    attribute: str
    pairs: PairedScores  # as clustered by it
    affects_test: bool
    affects_floor: bool


def find_hidden_clusters(plan: Plan, pairs: PairedScores, treatments: Sequence[TreatedScores]) -> list[HiddenCluster]:
    """Each treatment is searched, since the values that one gives to missing results can drown the pattern."""
    rule, found = pairs.rule, []
    for name, codes in _groupings(plan, pairs):
        affects_test = any(
            _move_together(one.candidate - one.baseline_at_the_limit, codes[one.rows]) for one in treatments
        )
        affects_floor = rule.own_limit is not None and any(
            _move_together(one.candidate, codes[one.rows]) for one in treatments
        )
        if affects_test or affects_floor:
            clustered = replace(pairs, cluster_by=name, clusters=codes)
            found.append(HiddenCluster(name, clustered, affects_test, affects_floor))
    return found


def _move_together(values: Floats, groups: Indices) -> bool:
    sizes = np.bincount(groups)
    return bool(
        np.count_nonzero(sizes) >= FEWEST_CLUSTERS
        and np.square(sizes).sum() >= SMALLEST_DESIGN_EFFECT * len(groups)
        and stats.clustering_p(values, groups) < CLUSTERING_P
    )


def _groupings(plan: Plan, pairs: PairedScores) -> Iterator[tuple[str, Indices]]:
    """A unit without a label is a group of its own."""
    if pairs.clusters is not None:
        return
    names = {name for part in pairs.parts for name in part.aligned.shared_labels}
    for name in sorted(names - {find_metric(rule.name, names) or "" for rule in plan.metrics}):
        labels = pairs.shared_labels(name)
        if not pairs.is_mean and labels.equals(pairs.shared_labels(TRUTH)):
            continue  # a statistic treats each class in its own way, so classes always move together
        codes, values = encode(labels)
        if len(values) - bool(labels.null_count) >= FEWEST_CLUSTERS:
            codes[pc.is_null(labels).to_numpy(zero_copy_only=False)] = len(values) + np.arange(labels.null_count)
            yield name, codes
