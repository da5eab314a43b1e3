"""From resampled studies to one decision, and every row that backs it. No I/O."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from evalpair import tables
from evalpair.analysis.costs import cost_rows
from evalpair.analysis.estimates import Calculation
from evalpair.analysis.flags import flag_rows
from evalpair.analysis.queue import mark_new, queue_rows, severe_rows
from evalpair.analysis.slices import slice_rows
from evalpair.analysis.stops import Tally
from evalpair.analysis.study import Study
from evalpair.decide import results
from evalpair.decide.advice import advise
from evalpair.decide.contents import contents_of
from evalpair.decide.gates import Gate, gate_of_refusal, gate_of_tally, gates_of_study
from evalpair.decide.looks import History, Standing, standing_of
from evalpair.decide.summary import summarize
from evalpair.decide.verdicts import FAIL, INCONCLUSIVE, NOT_COMPARABLE, PASS
from evalpair.hashing import digest
from evalpair.methods import METHODS
from evalpair.tables import Row, Tables
from evalpair.verify import Verified
from evalpair.version import VERSION
from evalpair.views import COMPARISON_VIEWS

__all__ = ["Case", "History", "conclude"]


class Case:
    """One candidate against the baseline, verified and ready for resampling."""

    def __init__(self, verified: Verified, comparison_id: str, inputs_hash: str) -> None:
        self.verified, self.plan = verified, verified.plan
        self.inputs_hash = inputs_hash
        self.identity = {
            "comparison_id": comparison_id,
            "plan": self.plan.name,
            "baseline": verified.baseline.model,
            "candidate": verified.candidate.model,
        }
        self.studies = [
            Study(self.plan, pairs, verified.findings, verified.name(pairs.rule, pairs.dataset))
            for pairs in verified.pairs
        ]
        self.tallies = [Tally(rule, datasets) for rule, datasets in verified.stops]

    @property
    def calculations(self) -> Iterator[Calculation[Any]]:
        return (calculation for study in self.studies for calculation in study.calculations)


def conclude(case: Case, history: History | None) -> Tables:
    """Without a history, the comparison is taken as the first look."""
    plan, verified = case.plan, case.verified
    rows: dict[str, list[Row]] = defaultdict(list)
    gates = [gate_of_refusal(refusal, verified) for refusal in verified.refused]
    deltas = [tables.schema("deltas").empty_table()]
    for result_id, study in enumerate(case.studies, 1):
        place = {"result_id": result_id, "dataset": study.pairs.dataset, "metric": study.rule.name}
        own_gates = list(gates_of_study(study, result_id))
        for view, found in _study_rows(case, study, own_gates).items():
            rows[view] += [place | row for row in found]
        deltas.append(tables.from_columns("deltas", study.movement.columns, case.identity | place))
        gates += own_gates
    results.adjust_monitors(rows["results"])
    gates += map(gate_of_tally, case.tallies)
    rows["inspection_queue"][:0] = [row for tally in case.tallies for row in severe_rows(tally, plan.queue_size)]
    rows["gates"] = [gate.row() for gate in gates]
    rows["costs"] = cost_rows(verified)
    rows["checks"] = [
        {name: getattr(finding, name) for name in ("dataset", "code", "severity", "message", "unit_ids")}
        for finding in sorted(
            verified.findings, key=lambda finding: ("error", "warning", "info").index(finding.severity)
        )
    ]

    record = _record(case, history)
    standing = standing_of(plan, record, history) if history else _first_look(verified)
    if history and standing.previous_id:
        queue = rows["inspection_queue"]
        mark_new(queue, history.moves_of(standing.previous_id, {entry["unit_id"] for entry in queue}))
    decision = _decision(gates, standing)
    record |= {name: value for name, value in asdict(standing).items() if name in COMPARISON_VIEWS["decisions"].columns}
    record |= {
        "decision": decision,
        "summary": summarize(verified, decision, gates, standing, case.studies, rows["costs"]),
        "next_step": advise(plan, decision, gates, standing),
        "blocking_gates": [gate.name for gate in gates if gate.status != PASS and decision != PASS],
        "stopped": any(gate.kind == "stop_rule" and gate.status == FAIL for gate in gates),
    }
    rows["decisions"] = [record]
    return {
        view: pa.concat_tables(deltas) if view == "deltas" else tables.from_rows(view, rows[view], case.identity)
        for view in COMPARISON_VIEWS
    }


def _study_rows(case: Case, study: Study, gates: Sequence[Gate]) -> dict[str, list[Row]]:
    movement, shown = study.movement, study.shown
    slices = slice_rows(study.slices, shown, movement) if shown else []
    flags = list(flag_rows(case.plan, study, shown, slices)) if shown else []
    return {
        "results": [results.result_row(case.plan, study, gates, flags)],
        "flags": flags,
        "slices": slices,
        "sensitivity": results.sensitivity_rows(study),
        "null_distributions": results.null_rows(shown) if shown else [],
        "delta_distributions": movement.histogram_rows(),
        "clusters": movement.cluster_rows(),
        "inspection_queue": queue_rows(movement, case.plan.queue_size, case.plan.slices),
    }


def _record(case: Case, history: History | None) -> Row:
    verified = case.verified
    arms = verified.baseline, verified.candidate
    evidence = [study.pairs.evidence_hash for study in case.studies if study.rule.is_gate]
    evidence += [tally.evidence_hash for tally in case.tallies]
    return case.identity | {
        "post_hoc": case.plan.post_hoc,
        "created_at": datetime.now(UTC),
        "plan_hash": case.plan.plan_hash,
        "rule_hash": case.plan.rule_hash,
        "baseline_run_ids": sorted(run.run_id for run in verified.baseline.runs),
        "candidate_run_ids": sorted(run.run_id for run in verified.candidate.runs),
        "left_out": json.dumps([[[*map(asdict, arm.unreadable)], arm.other_datasets] for arm in arms]),
        "software_version": VERSION,
        "methods": json.dumps(METHODS),
        "inputs_hash": case.inputs_hash,
        "gates_hash": digest(
            sorted({dataset for study in case.studies if study.rule.is_gate for dataset in study.pairs.datasets})
        ),
        "evidence_hash": None if verified.refused else digest(sorted(evidence)),
        "baseline_contents": contents_of(verified, 0),
        "candidate_contents": contents_of(verified, 1),
        "plans_in_force": list(history.plans_in_force) if history else [],
    }


def _first_look(verified: Verified) -> Standing:
    return Standing(look=None if verified.refused else 1, bar="; ".join(verified.shortfalls) or None)


def _decision(gates: Sequence[Gate], standing: Standing) -> str:
    statuses = {gate.status for gate in gates}
    for status in (NOT_COMPARABLE, FAIL):
        if status in statuses:
            return status
    return PASS if standing.granted_look or (statuses == {PASS} and not standing.bar) else INCONCLUSIVE
