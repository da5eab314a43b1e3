"""Turns estimates and a workspace's history into one decision. It writes no prose about it and does no I/O."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalpair.decide.gates import Gate, gates_of
from evalpair.decide.looks import Evidence, History, Standing, evidence_of, first_look, standing_of
from evalpair.estimate.analysis import ComparisonAnalysis
from evalpair.estimate.estimates import Estimate
from evalpair.rows.keys import FAIL, INCONCLUSIVE, NOT_COMPARABLE, PASS, Decision

__all__ = ["Decided", "History", "decide"]


@dataclass(frozen=True, eq=False)
class Decided:
    estimates: ComparisonAnalysis[Estimate]
    gates: Sequence[Gate]
    evidence: Evidence
    standing: Standing
    decision: Decision


def decide(estimates: ComparisonAnalysis[Estimate], history: History | None) -> Decided:
    """Without a history, the comparison is taken as the first look."""
    verified = estimates.verified
    gates, evidence = gates_of(estimates), evidence_of(verified)
    standing = standing_of(verified.comparison, evidence, history) if history else first_look(verified)
    return Decided(estimates, gates, evidence, standing, _decision(gates, standing))


def _decision(gates: Sequence[Gate], standing: Standing) -> Decision:
    statuses = {gate.status for gate in gates}
    if NOT_COMPARABLE in statuses:
        return NOT_COMPARABLE
    if FAIL in statuses:
        return FAIL
    return PASS if standing.granted_look or (statuses == {PASS} and not standing.blocked_reason) else INCONCLUSIVE
