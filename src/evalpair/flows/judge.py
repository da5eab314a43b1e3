"""The flow that both deployments run. Its tasks are in `tasks.py`, and their order in `pipeline/steps.py`."""

from typing import Any

from prefect import flow
from prefect.client.schemas.objects import State
from prefect.task_runners import ThreadPoolTaskRunner

from evalpair.errors import EvalpairError
from evalpair.flows.ending import Caller, caller, final_state, print_unless_called
from evalpair.flows.events import released_model
from evalpair.flows.notify import notify
from evalpair.flows.orphans import run_marked_alive
from evalpair.flows.queued_releases import merge_queued_releases
from evalpair.flows.tasks import PrefectRunner
from evalpair.flows.watchdog import end_with_serve
from evalpair.operations.releases import record_release
from evalpair.pipeline.outcome import Outcome, Problem, save_flow_problems
from evalpair.pipeline.workspace_run import run_workspace
from evalpair.settings import load_settings
from evalpair.store.commits import Store
from evalpair.workspace import Workspace


@flow(name="evalpair", task_runner=ThreadPoolTaskRunner(), persist_result=False)
def judge(workspace: str, release: Any = None) -> State[Any]:
    """Ingest new eval runs, verify their pairing, run permutation and bootstrap side by side, and write the decisions.

    `release` is the payload of an `evalpair.model.released` event. Any decision completes the flow;
    a file, plan or event that can't be read fails it, after the other work is done.
    """
    end_with_serve()
    try:
        place = Workspace.at(workspace)
        with run_marked_alive(place):
            outcome = _work(place, release)
    except Exception as error:
        print_unless_called(f"The run failed: {error}")
        raise
    return final_state(Store(place), outcome)


def _work(workspace: Workspace, release: object) -> Outcome:
    problems = []
    if release is not None:
        try:
            record_release(Store(workspace), released_model(release))
        except EvalpairError as error:
            problems.append(Problem("release event", str(error)))
    merge_queued_releases(workspace)
    settings = load_settings(workspace)
    with PrefectRunner(settings.dask, (caller.get() or Caller()).announce) as runner:
        outcome = run_workspace(workspace, runner)
    problems += notify(workspace, settings)
    save_flow_problems(workspace, problems)
    outcome.problems += problems
    return outcome
