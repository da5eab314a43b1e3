"""Finds the comparisons that are due in a workspace, and loads their runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache

from evalpair.hashing import digest
from evalpair.pipeline.outcome import Waiting
from evalpair.plan import Plan
from evalpair.rows.keys import ComparisonKey
from evalpair.run import Run
from evalpair.store.commits import Store
from evalpair.store.inventory import Inventory, ModelRunIds
from evalpair.verify import ModelRuns, PendingComparison
from evalpair.verify.selection import datasets_in_play

SCORES_PER_BATCH, COMPARISONS_PER_BATCH = 4_000_000, 100


@dataclass(frozen=True)
class DueComparison:
    plan: Plan
    baseline: ModelRunIds
    candidate: ModelRunIds
    inputs_hash: str
    comparison_id: str


def due_comparisons(store: Store, plans: Sequence[Plan]) -> tuple[list[DueComparison], list[Waiting]]:
    inventory = Inventory(store)
    latest = {ComparisonKey.of(row): row for row in store.latest_decisions()}
    models = inventory.models
    released = [row["model"] for row in store.releases]
    judged = [(row["plan"], row["candidate"]) for row in store.latest_decisions()]  # their runs may be withdrawn
    due, waiting = [], []
    for plan in plans:
        present = plan.select(models)
        expected = plan.select(
            dict.fromkeys(
                [
                    *released,
                    *(model for name, model in judged if name == plan.name),
                    *inventory.unreadable,
                    *plan.named_candidates,
                ]
            )
        )
        waiting += [
            Waiting(plan.name, model, "it has no readable runs yet") for model in expected if model not in present
        ]
        if plan.baseline not in models:
            waiting += [
                Waiting(plan.name, model, f"the baseline {plan.baseline} has no readable runs yet") for model in present
            ]
            continue
        held = inventory.listings(plan.baseline)
        for model in present:
            datasets = datasets_in_play(plan, held, inventory.listings(model))
            baseline, candidate = (inventory.run_ids_of(name, datasets) for name in (plan.baseline, model))
            inputs_hash = digest(
                plan.analysis_hash, [(one.model, one.run_ids, one.unreadable) for one in (baseline, candidate)]
            )
            last = latest.get(ComparisonKey(plan.name, plan.baseline, model), {})
            if last.get("inputs_hash") != inputs_hash:
                # Chained, so that inputs which change back still give a new comparison.
                comparison_id = digest(inputs_hash, last.get("comparison_id"))
                due.append(DueComparison(plan, baseline, candidate, inputs_hash, comparison_id))
    # On a shared server every workspace hears of every release, so those of no concern here fade.
    recent = [row["model"] for row in store.releases if datetime.now(UTC) - row["created_at"] < timedelta(days=7)]
    models = list(dict.fromkeys([*models, *recent]))
    covered = {model for plan in plans for model in (plan.baseline, *plan.select(models))}
    return due, waiting + [Waiting(None, model, "no plan names it") for model in models if model not in covered]


def batches(store: Store, due: Sequence[DueComparison]) -> Iterator[list[DueComparison]]:
    sizes = {row["run_id"]: row["n_rows"] * len(row["metrics"]) for row in store.runs}
    batch: list[DueComparison] = []
    size = 0
    for comparison in due:
        batch.append(comparison)
        size += sum(sizes[run_id] for side in (comparison.baseline, comparison.candidate) for run_id in side.run_ids)
        if size > SCORES_PER_BATCH or len(batch) == COMPARISONS_PER_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def load_comparisons(store: Store, due: Sequence[DueComparison]) -> list[PendingComparison]:
    rows = {row["run_id"]: row for row in store.runs}

    @cache
    def load(run_id: str) -> Run:
        return store.load_run(rows[run_id])

    def loaded(side: ModelRunIds) -> ModelRuns:
        return ModelRuns(side.model, [*map(load, side.run_ids)], side.unreadable, side.other_datasets)

    return [
        PendingComparison(one.plan, loaded(one.baseline), loaded(one.candidate), one.comparison_id, one.inputs_hash)
        for one in due
    ]
