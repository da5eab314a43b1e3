"""Measure false passes of whole decisions by simulation: python -m benchmarks.decision_rates

Every candidate's true difference lies on the margin. The runs go through verification, resampling, gates
and the record of looks, as in a workspace; only the files and the store are left out.
"""

import argparse
from collections.abc import Callable, Iterator

import numpy as np

from evalpair.decide import History, decide
from evalpair.estimate.analysis import analyse
from evalpair.explain import explain
from evalpair.pipeline.plans import plan_row
from evalpair.plan import Plan, build
from evalpair.readers.assemble import assemble
from evalpair.record.ledger import Ledger
from evalpair.rows.ledger import DecisionRow, RunRow
from evalpair.run import Run, Score
from evalpair.store.items import run_row
from evalpair.verify import ModelRuns, PendingComparison, verify

MARGIN = 0.05
Rng = np.random.Generator
Looks = Iterator[list[tuple[ModelRuns, ModelRuns]]]


def make_plan(candidates: str | list[str] = "new", looks: int = 1, **rule: object) -> Plan:
    metric = {"name": "score", "margin": MARGIN, "reason": "simulated", **rule}
    fields = {"name": "simulated", "owner": "benchmark", "baseline": "old", "resamples": 999, "queue_size": 1}
    return build(Plan, fields | {"candidates": candidates, "looks": looks, "metrics": [metric]})


def make_run(model: str, dataset: str, scores: np.ndarray) -> Run:
    items = {"unit_id": [f"{unit:05d}" for unit in range(len(scores))]}
    score = Score(scores.astype(float), np.zeros(len(scores), np.int8))
    return assemble(items, {"score": score}, {}, str, model=model, dataset=dataset, source="", format="memory")


def rival(rng: Rng, baseline: np.ndarray, delta: float = -MARGIN) -> np.ndarray:
    """Against a baseline that passes 70%: gains on 7.5% of units, and losses to give this delta."""
    return np.where(baseline, rng.random(len(baseline)) >= (0.075 - delta) / 0.7, rng.random(len(baseline)) < 0.25)


def runs_of(model: str, scores: dict[str, np.ndarray]) -> ModelRuns:
    return ModelRuns(model, [make_run(model, dataset, values) for dataset, values in scores.items()])


def five_candidates(rng: Rng) -> Looks:
    baseline = rng.random(500) < 0.7
    yield [(runs_of("old", {"qa": baseline}), runs_of(name, {"qa": rival(rng, baseline)})) for name in "abcde"]


def growing_sample(rng: Rng) -> Looks:
    baseline = rng.random(900) < 0.7
    candidate = rival(rng, baseline)
    for size in (300, 600, 900):
        yield [(runs_of("old", {"qa": baseline[:size]}), runs_of("new", {"qa": candidate[:size]}))]


def five_reruns(rng: Rng) -> Looks:
    baseline = rng.random(500) < 0.7
    for _ in range(5):
        yield [(runs_of("old", {"qa": baseline}), runs_of("new", {"qa": rival(rng, baseline)}))]


def pooled(deltas: tuple[float, ...]) -> Callable[[Rng], Looks]:
    def looks(rng: Rng) -> Looks:
        baseline = {str(size): rng.random(size) < 0.7 for size in (100, 200, 700)}
        candidate = {name: rival(rng, baseline[name], delta) for name, delta in zip(baseline, deltas, strict=True)}
        yield [(runs_of("old", baseline), runs_of("new", candidate))]

    return looks


SCENARIOS: dict[str, tuple[Plan, Callable[[Rng], Looks]]] = {
    "any of 5 listed candidates": (make_plan(list("abcde")), five_candidates),
    "3 looks at a growing sample": (make_plan(looks=3), growing_sample),
    "5 reruns, with 3 looks planned": (make_plan(looks=3), five_reruns),
    "3 datasets pooled by unit": (make_plan(pool="unit"), pooled((-0.12, -0.085, -0.03))),
    "3 datasets pooled equally": (make_plan(pool="equal"), pooled((-0.1, -0.05, 0.0))),
}


def ever_passes(plan: Plan, looks: Looks) -> bool:
    decisions: list[DecisionRow] = []
    runs: list[RunRow] = []
    for pairs in looks:
        for baseline, candidate in pairs:
            runs += map(run_row, candidate.runs)
            summary = analyse(verify(PendingComparison(plan, baseline, candidate, str(len(decisions)), "")))
            estimates = summary.with_answers(
                {calculation: calculation.call() for calculation in summary.calculations()}
            )
            history = History(Ledger(decisions, runs, plans=[plan_row(plan)]), [plan.plan_hash])
            decisions += explain(decide(estimates, history))["decisions"].to_pylist()
    return any(row["decision"] == "pass" for row in decisions)


def false_pass_rate(name: str, runs: int) -> float:
    plan, looks = SCENARIOS[name]
    rng = np.random.default_rng(list(SCENARIOS).index(name))
    return 100 * sum(ever_passes(plan, looks(rng)) for _ in range(runs)) / runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=4000)
    runs = parser.parse_args().runs
    print("| decision | false pass % |\n|---|---|")
    for name in SCENARIOS:
        print(f"| {name} | {false_pass_rate(name, runs):.1f} |", flush=True)


if __name__ == "__main__":
    main()
