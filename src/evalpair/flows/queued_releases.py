"""Lets one flow run handle a burst of release events, each of which queues a run of its own."""

from contextlib import suppress
from datetime import UTC, datetime

import httpx
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import SetStateStatus
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Pending

from evalpair.errors import EvalpairError
from evalpair.flows.events import released_model
from evalpair.flows.flow_runs import read_flow_runs
from evalpair.operations.releases import record_release
from evalpair.store.commits import Store
from evalpair.workspace import Workspace


def merge_queued_releases(workspace: Workspace) -> None:
    """Records the releases of the runs queued on this run's deployment, and cancels those runs.

    Call it before reading the inbox, so that this run sees everything that they would have seen.
    """
    context = FlowRunContext.get()
    if not context or not (this_run := context.flow_run) or not this_run.deployment_id:
        return
    # After a fault of the server, the remaining runs stay queued and do their own work.
    with suppress(httpx.HTTPError, ObjectNotFound), get_client(sync_client=True) as client:
        queued = read_flow_runs(
            client,
            workspace,
            deployment_id={"any_": [this_run.deployment_id]},
            state={"type": {"any_": ["SCHEDULED"]}},
            expected_start_time={"before_": datetime.now(UTC)},
        )
        for run in queued:
            if not record_release_of(run, workspace):
                continue  # a malformed event keeps its run, which fails and so reports it
            # The server lets only one claimant make a run Pending, so a run that a worker just took is left alone.
            if client.set_flow_run_state(run.id, Pending()).status == SetStateStatus.ACCEPT:
                message = f"The run {this_run.name} handles this release."
                client.set_flow_run_state(run.id, Cancelled(name="Merged", message=message))


def record_release_of(run: FlowRun, workspace: Workspace) -> bool:
    """Returns whether the run had a valid release to record."""
    try:
        model = released_model(run.parameters.get("release"))
    except EvalpairError:
        return False
    record_release(Store(workspace), model)
    return True
