"""Reasons to look twice, each with what to open next."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow.compute as pc

from evalpair import stats
from evalpair.analysis.estimates import Estimate
from evalpair.analysis.movement import DROPPED, LOSS, TIE, Movement, largest
from evalpair.phrases import count, listing, number, percent, span
from evalpair.plan import Plan
from evalpair.run import CLUSTER, Indices
from evalpair.tables import Row
from evalpair.verify.pairs import encode

UNITS_NAMED = 20
# Attributes with fewer values are slices, not clusters; the p is strict since every attribute is tried.
FEWEST_CLUSTERS, CLUSTERING_P = 5, 0.001


def flag_rows(plan: Plan, estimate: Estimate, movement: Movement, slices: Sequence[Row]) -> Iterator[Row]:
    def flag(code: str, message: str, next_step: str, rows: Indices | None = None) -> Row:
        unit_ids = [] if rows is None else movement.pairs.unit_ids.take(rows).to_pylist()
        return {
            "flag": code,
            "message": message,
            "next_step": next_step.format(listing(unit_ids)),
            "unit_ids": unit_ids,
        }

    pairs, sums, test, interval = movement.pairs, estimate.sums, estimate.test, estimate.interval
    losses = np.flatnonzero(movement.changes == LOSS)
    losses = losses[largest(np.abs(movement.deltas[losses]), UNITS_NAMED)]
    open_losses = "Open the largest losses: {}." if len(losses) else "No unit got worse."
    shown = span(interval.low, interval.high, [0])
    excludes_zero = interval.low > 0 or interval.high < 0

    if movement.count(TIE) == sums.n_units:
        message = f"Both runs have identical scores on all {count(sums.n_units, plan.unit)}."
        yield flag(
            "identical_runs", message, "Check that one run isn't a copy of the other, or served from a cache."
        )
    if 0.5**sums.n_clusters > estimate.alpha:
        groups = count(sums.n_clusters, "cluster" if sums.clustered else plan.unit)
        message = (
            f"{groups} can't reach significance: "
            f"the smallest possible one-sided p is {number(0.5**sums.n_clusters)}."
        )
        yield flag("too_few_units", message, f"Read the direction, not the p. {open_losses}", losses)
    elif interval.method != "none" and excludes_zero != (test.p_value <= 2 * estimate.alpha):
        message = (
            f"The p of {number(test.p_value, limits=[2 * estimate.alpha])} and the interval {shown} "
            "disagree about zero, so the evidence for a change is borderline."
        )
        yield flag("p_interval_disagree", message, f"The interval decides. {open_losses}", losses)
    if interval.method != "none" and pairs.sign * estimate.delta > 0 and not excludes_zero:
        message = f"The mean improved, but the interval {shown} also allows a loss."
        yield flag("wide_interval", message, f"Don't report it as a gain yet. {open_losses}", losses)
    if len(outliers := _outliers(movement)):
        share = percent(movement.share(movement.contributions[outliers].sum()))
        message = f"{count(len(outliers), plan.unit)} of {sums.n_units:,} account for {share} of the change."
        yield flag("outliers", message, "Check that they are graded correctly: {}.", outliers)
    for attribute in _undeclared_clusters(movement):
        message = f"Units with the same {attribute} move together, so the interval may be too narrow."
        name = attribute.replace("{", "{{").replace("}", "}}")
        yield flag("undeclared_cluster", message, f"If {name} groups related units, make it the cluster.")
    against = [row for row in slices if row["against_the_mean"]]
    if against:
        worst = sorted(against, key=lambda row: row["p_value"])
        names = [f"{row['attribute']}={row['value']} ({number(row['delta'], signed=True)})" for row in worst]
        message = f"The mean hides that these slices got worse: {listing(names)}."
        yield flag("slice_worse", message, "See their intervals in `slices`; if one matters, make it a gate.")


def _outliers(movement: Movement) -> Indices:
    """The few units, far beyond the typical move, that carry at least half of the change."""
    moved = np.abs(movement.deltas[(movement.changes != TIE) & (movement.changes != DROPPED)])
    if not movement.total or movement.pairs.pass_fail or len(movement.pairs) < 10:
        return np.zeros(0, np.intp)
    shares = movement.contributions / movement.total
    top = largest(shares, min(UNITS_NAMED, max(1, len(shares) // 20)))
    if len(moved) > 2 * len(top):
        top = top[np.abs(movement.deltas[top]) > 6 * np.median(moved)]
    enough = np.flatnonzero(np.cumsum(shares[top]) >= 0.5)
    return top[: enough[0] + 1] if len(enough) else top[:0]


def _undeclared_clusters(movement: Movement) -> Iterator[str]:
    pairs = movement.pairs
    if pairs.clusters is not None:
        return
    counted = np.flatnonzero(movement.changes != DROPPED)
    names = {name for part in pairs.parts for name in part.paired.baseline.attribute_names}
    for name in sorted(names, key=lambda name: (name != CLUSTER, name)):
        ours, theirs = pairs.labels_by_side(name)
        if not pc.all(pc.equal(ours, theirs)).as_py():
            continue  # it describes the answers, not the units
        codes, values = encode(ours)
        if FEWEST_CLUSTERS <= len(values) <= len(counted) / 2 and (
            stats.clustering_p(movement.deltas[counted], codes[counted]) < CLUSTERING_P
        ):
            yield name
