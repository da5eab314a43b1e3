"""One run of a workspace: the four steps in order."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from filelock import FileLock

from evalpair.pipeline.outcome import Outcome, inputs_state, save_outcome, unchanged_outcome, whole_state
from evalpair.workspace import Workspace

if TYPE_CHECKING:
    from evalpair.pipeline.resample import Submit

Result = TypeVar("Result")


@dataclass(frozen=True)
class Runner:
    """Where the steps run. The flow passes Prefect's tasks; by default they run here."""

    call: Callable[[str, Callable[[], Any]], Any] = lambda name, step: step()
    submit: "Submit | None" = None
    announce: Callable[[str], None] = lambda activity: None

    def step(self, name: str, work: Callable[[], Result]) -> Result:
        return self.call(name, work)


def run_workspace(workspace: Workspace, runner: Runner | None = None) -> Outcome:
    """Ingests the inbox and judges whatever is new. Rival runs take turns, so no look is counted twice."""
    runner = runner or Runner()
    workspace.state.mkdir(exist_ok=True)
    runner.announce("Waiting for another run to finish")
    with FileLock(workspace.run_lock):
        return save_outcome(workspace, unchanged_outcome(workspace) or _run_steps(workspace, runner))


def _run_steps(workspace: Workspace, runner: Runner) -> Outcome:
    runner.announce("Reading the inbox")
    # Imported here so that a run with nothing new ends before the numerical libraries would have loaded.
    from evalpair.pipeline.ingest import ingest_inbox
    from evalpair.pipeline.jobs import batches, due_jobs, verify_jobs
    from evalpair.pipeline.plans import load_plans, store_plans
    from evalpair.pipeline.reports import write_reports
    from evalpair.pipeline.resample import resample
    from evalpair.pipeline.write import write
    from evalpair.store.commits import Store

    inputs = inputs_state(workspace)
    store = Store(workspace)
    plans, plan_problems = load_plans(workspace)
    store_plans(store, plans)
    outcome = runner.step("ingest", partial(ingest_inbox, store, plans))
    outcome.problems += plan_problems
    jobs, outcome.waiting = due_jobs(store, plans)
    last_commit = store.last_commit
    for batch in batches(store, jobs):
        progress = f"({len(outcome.comparison_ids) + len(batch):,} of {len(jobs):,} comparisons)"
        runner.announce(f"Verifying {progress}")
        cases, waiting = runner.step("verify", partial(verify_jobs, store, batch))
        outcome.waiting += waiting
        if cases:
            runner.announce(f"Resampling {progress}")
            resample(cases, runner.submit)
            runner.announce(f"Writing {progress}")
            outcome.comparison_ids += runner.step(
                "write", partial(write, store, cases, [plan.plan_hash for plan in plans])
            )
            last_commit += 1
    runner.announce("Writing reports")
    runner.step("report", partial(write_reports, store, store.decisions_among(outcome.comparison_ids)))
    # Counting its own commits lets the next run notice one that `ingest` made meanwhile.
    outcome.seen = whole_state(inputs, last_commit)
    return outcome
