"""The flow: ingest the inbox, and judge whatever is new."""

from collections.abc import Callable
from contextvars import ContextVar

from prefect import flow
from prefect.task_runners import ThreadPoolTaskRunner

from evalpair.flows.steps import task_runner_steps
from evalpair.pipeline.outcome import Outcome
from evalpair.pipeline.workspace_run import run_workspace
from evalpair.workspace import Workspace

# Flow parameters travel to the server, so a terminal's progress display can't be one.
announcer: ContextVar[Callable[[str], None]] = ContextVar("announcer", default=lambda activity: None)


@flow(name="evalpair", task_runner=ThreadPoolTaskRunner(), persist_result=False)
def judge(workspace: str) -> Outcome:
    """Ingest new eval runs, verify their pairing, resample, and write the decisions."""
    return run_workspace(Workspace.at(workspace), task_runner_steps(announcer.get()))
