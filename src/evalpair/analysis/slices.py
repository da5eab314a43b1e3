"""A result broken down by attribute."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evalpair import stats
from evalpair.analysis.estimates import Estimate
from evalpair.analysis.movement import Movement
from evalpair.analysis.treatments import Treated
from evalpair.plan import Plan
from evalpair.tables import Row
from evalpair.verify import Finding
from evalpair.verify.pairs import encode

MOST_VALUES = 200


@dataclass(frozen=True)
class Slice:
    attribute: str
    value: str | None
    estimate: Estimate


def cut_slices(plan: Plan, treated: Treated, findings: list[Finding]) -> list[Slice]:
    slices = []
    pairs = treated.pairs
    for attribute in (name for name in plan.slices if name not in pairs.rule.slice):
        labels = pairs.attribute(attribute)
        codes, values = encode(labels.take(treated.rows))
        if labels.null_count == len(labels) or len(values) > MOST_VALUES:
            why = f"it has more than {MOST_VALUES} values" if len(values) > MOST_VALUES else "the runs don't have it"
            finding = Finding("slice_skipped", "warning", f"No slices by '{attribute}': {why}.", pairs.dataset)
            findings += [finding] * (finding not in findings)
            continue
        members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        for value, chosen in sorted(zip(values.to_pylist(), members, strict=True), key=lambda entry: entry[0] or ""):
            slices.append(Slice(attribute, value, Estimate(plan, treated.subset(chosen), is_slice=True)))
    return slices


def slice_rows(slices: Sequence[Slice], whole: Estimate, movement: Movement) -> list[Row]:
    sign, rows = movement.pairs.sign, []
    adjusted = stats.holm([piece.estimate.test.p_value for piece in slices]).tolist() if slices else []
    for piece, p_adjusted in zip(slices, adjusted, strict=True):
        contribution = float(movement.contributions[piece.estimate.treated.rows].sum())
        is_hidden_by_the_mean = sign * whole.delta > 0 or (p_adjusted <= 2 * whole.alpha and whole.turned[1] >= 0)
        rows.append(
            {
                "attribute": piece.attribute,
                "value": piece.value,
                **piece.estimate.row(),
                "p_adjusted": p_adjusted,
                "contribution": contribution,
                "share_of_change": movement.share(contribution),
                "against_the_mean": sign * piece.estimate.delta < 0 and is_hidden_by_the_mean,
            }
        )
    return rows
