"""A result broken down by attribute."""

from dataclasses import dataclass
from typing import Generic

import numpy as np

from evalpair.estimate.estimates import Stage, SummarizedScores, summarize_scores
from evalpair.estimate.treatments import TreatedScores
from evalpair.plan import Plan
from evalpair.verify import Finding
from evalpair.verify.pairs import encode

MOST_VALUES = 200


@dataclass(frozen=True)
class Slice(Generic[Stage]):
    attribute: str
    value: str | None
    estimate: Stage


def cut_slices(plan: Plan, treated: TreatedScores) -> tuple[list[Slice[SummarizedScores]], list[Finding]]:
    """The slices, and a finding for each attribute that gives none."""
    slices, findings, pairs = [], [], treated.pairs
    for attribute in (name for name in plan.slices if name not in pairs.rule.slice):
        labels = pairs.attribute(attribute)
        codes, values = encode(labels.take(treated.rows))
        if labels.null_count == len(labels) or len(values) > MOST_VALUES:
            why = f"it has more than {MOST_VALUES} values" if len(values) > MOST_VALUES else "the runs don't have it"
            findings.append(Finding("slice_skipped", "warning", f"No slices by '{attribute}': {why}.", pairs.dataset))
            continue
        members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        for value, chosen in sorted(zip(values.to_pylist(), members, strict=True), key=lambda entry: entry[0] or ""):
            if (piece := treated.subset(chosen)).is_defined:
                slices.append(Slice(attribute, value, summarize_scores(plan, piece, "slice")))
            else:
                message = f"No slice for {attribute}={value}: it needs {pairs.statistic.needs or 'more labels'}."
                findings.append(Finding("slice_skipped", "info", message, pairs.dataset))
    return slices, findings
