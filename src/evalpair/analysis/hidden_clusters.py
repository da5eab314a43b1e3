"""Attributes whose units move together although nobody called them clusters."""

from dataclasses import replace

import pyarrow.compute as pc

from evalpair import stats
from evalpair.analysis.treatments import Treated
from evalpair.verify.pairs import Pairs, encode

# Attributes with fewer values are slices, not clusters; the p is strict since every attribute is tried.
FEWEST_CLUSTERS, CLUSTERING_P = 5, 0.001


def hidden_clusterings(treated: Treated) -> list[Pairs]:
    """The pairs as clustered by each such attribute, the most marked first."""
    pairs = treated.pairs
    names = {name for part in pairs.parts for name in part.paired.baseline.attribute_names}
    found = []
    for name in sorted(names) if pairs.clusters is None else ():
        ours, theirs = pairs.labels_by_side(name)
        if ours.null_count or not pc.all(pc.equal(ours, theirs)).as_py():
            continue  # it describes the answers, not the units
        codes, labels = encode(ours)
        if FEWEST_CLUSTERS <= len(labels) <= len(treated.rows) / 2:
            p_value = stats.clustering_p(treated.deltas, codes[treated.rows])
            found.append((p_value, replace(pairs, cluster_by=name, clusters=codes, cluster_labels=labels)))
    return [clustered for p_value, clustered in sorted(found, key=lambda entry: entry[0]) if p_value < CLUSTERING_P]
