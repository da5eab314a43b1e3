"""The flow: ingest the inbox, and judge whatever is new. Both deployments run it."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from prefect import flow, get_run_logger
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed
from prefect.task_runners import ThreadPoolTaskRunner

from evalpair.errors import EvalpairError
from evalpair.flows.artifacts import publish_artifacts
from evalpair.flows.events import released_model
from evalpair.flows.notify import notify
from evalpair.flows.orphans import run_marked_alive
from evalpair.flows.queued_releases import merge_queued_releases
from evalpair.flows.steps import steps_as_tasks
from evalpair.flows.watchdog import end_with_serve
from evalpair.pipeline.outcome import Outcome, Problem, save_flow_problems
from evalpair.pipeline.releases import record_release
from evalpair.pipeline.workspace_run import run_workspace
from evalpair.report.terminal import printable
from evalpair.settings import load_settings
from evalpair.store.commits import Store
from evalpair.workspace import Workspace


@dataclass
class Caller:
    """A command that runs the flow in its own process. Parameters go to the server, so this can't be one."""

    announce: Callable[[str], None] = lambda activity: None
    outcome: Outcome | None = None


caller: ContextVar[Caller | None] = ContextVar("caller", default=None)


@flow(name="evalpair", task_runner=ThreadPoolTaskRunner(), persist_result=False)
def judge(workspace: str, release: Any = None) -> State[Any]:
    """Ingest new eval runs, verify their pairing, resample, and write the decisions.

    `release` is the payload of an `evalpair.model.released` event. Any decision completes the flow;
    a file, plan or event that can't be read fails it, after the other work is done.
    """
    watching = caller.get()
    try:
        place = Workspace.at(workspace)
        with run_marked_alive(place):
            outcome = _work(place, release, watching or Caller())
    except Exception as error:
        if not watching:  # Prefect's own logs are kept off the console
            print(printable(f"The run failed: {error}"), flush=True)
        raise
    store = Store(place)
    publish_artifacts(store, outcome)

    decided = [
        f"{row['decision']}: {row['candidate']} ({row['plan']})"
        for row in store.decisions_among(outcome.comparison_ids)
    ]
    report = printable("\n".join([f"{outcome.ended_at} {outcome.headline()}", *decided, *outcome.loose_ends()]))
    get_run_logger().info(report)
    if watching:
        watching.outcome = outcome
    else:
        print(report, flush=True)
    if outcome.problems:
        return Failed(message=" ".join(problem.message for problem in outcome.problems[:5]))
    return Completed(message=outcome.headline())


def _work(workspace: Workspace, release: object, watching: Caller) -> Outcome:
    end_with_serve()
    problems = []
    if release is not None:
        try:
            record_release(Store(workspace), released_model(release))
        except EvalpairError as error:
            problems.append(Problem("release event", str(error)))
    merge_queued_releases(workspace)
    settings = load_settings(workspace)
    with steps_as_tasks(settings.dask, watching.announce) as runner:
        outcome = run_workspace(workspace, runner)
    problems += notify(workspace, settings)
    save_flow_problems(workspace, problems)
    outcome.problems += problems
    return outcome
