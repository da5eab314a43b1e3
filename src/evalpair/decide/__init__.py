"""Turns estimates and a workspace's history into one decision. It writes no prose about it and does no I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from evalpair.decide.blocks import Block
from evalpair.decide.coverage import narrowest_claim
from evalpair.decide.evidence import Evidence, evidence_of
from evalpair.decide.gates import Gate, gates_of
from evalpair.decide.looks import History, Standing, first_look, standing_of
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

    @cached_property
    def claim(self) -> tuple[str, Gate] | None:
        """What a pass covers, and the gate that limits it."""
        return narrowest_claim(self.gates) if self.decision == PASS else None

    @property
    def blocked_by(self) -> list[Block]:
        of_gates = [gate.block for gate in self.gates if gate.block] if self.gates else [Block.NO_GATE]
        return list(dict.fromkeys([*of_gates, *(block.code for block in self.standing.blocks)]))

    @property
    def decision(self) -> Decision:
        if Block.NOT_COMPARABLE in self.blocked_by:
            return NOT_COMPARABLE
        if Block.GATE_FAILED in self.blocked_by:
            return FAIL
        return INCONCLUSIVE if self.blocked_by else PASS


def decide(estimates: ComparisonAnalysis[Estimate], history: History | None) -> Decided:
    """Without a history, the comparison is taken as the first look."""
    verified = estimates.verified
    evidence = evidence_of(verified)
    standing = standing_of(verified, evidence, history) if history else first_look(verified, evidence)
    return Decided(estimates, gates_of(estimates), evidence, standing)
