"""Step 2 in a workspace: which comparisons are due, and their runs loaded and verified."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache

from evalpair.analysis.stops import Tally
from evalpair.decide import Case
from evalpair.hashing import digest
from evalpair.pipeline.outcome import Waiting
from evalpair.plan import Plan
from evalpair.run import Run
from evalpair.store.commits import Store
from evalpair.store.inventory import Entrant, Inventory
from evalpair.verify import Arm, Verified, verify
from evalpair.verify.selection import datasets_in_play

# Comparisons are judged and written in batches, which bounds both memory and the number of tasks.
SCORES_PER_BATCH, JOBS_PER_BATCH = 4_000_000, 100


@dataclass(frozen=True)
class Job:
    plan: Plan
    baseline: Entrant
    candidate: Entrant
    inputs_hash: str
    comparison_id: str


def due_jobs(store: Store, plans: Sequence[Plan]) -> tuple[list[Job], list[Waiting]]:
    inventory = Inventory(store)
    latest = {(row["plan"], row["candidate"]): row for row in store.latest_decisions()}
    models = inventory.models
    released = [row["model"] for row in store.releases]
    judged = [(row["plan"], row["candidate"]) for row in store.latest_decisions()]  # their runs may be withdrawn
    jobs, waiting = [], []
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
        held = inventory.holdings(plan.baseline)
        for model in present:
            datasets = datasets_in_play(plan, held, inventory.holdings(model))
            baseline, candidate = (inventory.entrant(name, datasets) for name in (plan.baseline, model))
            inputs_hash = digest(
                plan.analysis_hash, [(one.model, one.run_ids, one.unreadable) for one in (baseline, candidate)]
            )
            last = latest.get((plan.name, model), {})
            if last.get("inputs_hash") != inputs_hash:
                # Chained, so that inputs which change back still give a new comparison.
                comparison_id = digest(inputs_hash, last.get("comparison_id"))
                jobs.append(Job(plan, baseline, candidate, inputs_hash, comparison_id))
    # On a shared server every workspace hears of every release, so those of no concern here fade.
    recent = [row["model"] for row in store.releases if datetime.now(UTC) - row["created_at"] < timedelta(days=7)]
    models = list(dict.fromkeys([*models, *recent]))
    covered = {model for plan in plans for model in (plan.baseline, *plan.select(models))}
    return jobs, waiting + [Waiting(None, model, "no plan names it") for model in models if model not in covered]


def batches(store: Store, jobs: Sequence[Job]) -> Iterator[list[Job]]:
    sizes = {row["run_id"]: row["n_rows"] * len(row["metrics"]) for row in store.runs}
    batch: list[Job] = []
    size = 0
    for job in jobs:
        batch.append(job)
        size += sum(sizes[run_id] for entrant in (job.baseline, job.candidate) for run_id in entrant.run_ids)
        if size > SCORES_PER_BATCH or len(batch) == JOBS_PER_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def verify_jobs(store: Store, jobs: Sequence[Job]) -> tuple[list[Case], list[Waiting]]:
    rows = {row["run_id"]: row for row in store.runs}

    @cache
    def load(run_id: str) -> Run:
        return store.load_run(rows[run_id])

    cases, waiting = [], []
    for job in jobs:
        arms = [
            Arm(one.model, [*map(load, one.run_ids)], one.unreadable, one.other_datasets)
            for one in (job.baseline, job.candidate)
        ]
        verified = verify(job.plan, *arms)
        if verified.shortfalls:
            absent = [
                finding.message for finding in verified.findings if finding.code in ("dataset_absent", "unreadable")
            ]
            reason = "; ".join([*verified.shortfalls, *(message.rstrip(".") for message in absent)])
            waiting.append(Waiting(job.plan.name, job.candidate.model, reason))
        else:
            _withhold_free_looks(verified)
            cases.append(Case(verified, job.comparison_id, job.inputs_hash))
    return cases, waiting


def _withhold_free_looks(verified: Verified) -> None:
    """A comparison that fails verification spends no look, so it shows no results, and its plan can be fixed.

    A damaged file is nobody's choice, and leaves the other datasets' results. A broken stop rule always shows.
    """
    if any(refusal.finding.code != "unreadable" for refusal in verified.refused):
        verified.pairs, verified.datasets = [], {}
        verified.stops = [stop for stop in verified.stops if Tally(*stop).count > stop[0].max_count]
