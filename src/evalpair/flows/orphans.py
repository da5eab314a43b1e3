"""Marks as Crashed the flow runs whose processes were killed. Prefect would show them as running for ever."""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from uuid import UUID, uuid4

from prefect.client.orchestration import get_client
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.states import Crashed

from evalpair.flows.flow_runs import read_flow_runs
from evalpair.flows.liveness import marked_alive, read_markers, remove_marker
from evalpair.flows.queued_releases import record_release_of
from evalpair.workspace import Workspace

SERVE_PREFIX = "serve-"


def run_marked_alive(workspace: Workspace) -> AbstractContextManager[None]:
    """Tells a `serve` that starts meanwhile that the current flow run is no orphan."""
    return marked_alive(workspace, flow_run.id)


@contextmanager
def serve_marked_alive(workspace: Workspace) -> Iterator[str]:
    """Yields the name of the marker."""
    name = f"{SERVE_PREFIX}{uuid4()}"
    with marked_alive(workspace, name):
        yield name


def crash_orphaned_runs(workspace: Workspace, deployment_ids: Collection[UUID], own_marker: str) -> None:
    """Call it before this `serve` starts any run of its deployments."""
    with get_client(sync_client=True) as client:
        dead_before = [name for name, is_alive in read_markers(workspace).items() if not is_alive]
        unfinished = read_flow_runs(client, workspace, state={"type": {"any_": ["PENDING", "RUNNING"]}})
        markers = read_markers(workspace)  # read after the runs, so that it includes whoever started them
        is_only_serve = not any(
            is_alive and name.startswith(SERVE_PREFIX) and name != own_marker for name, is_alive in markers.items()
        )
        for run in unfinished:
            if str(run.id) in markers:
                is_orphan = not markers[str(run.id)]
            else:
                # A run has no marker while it starts and ends. It is dead if nothing is left that could be running it.
                is_orphan = is_only_serve and run.deployment_id in deployment_ids and run.work_pool_id is None
            if is_orphan:
                record_release_of(run, workspace)  # it may have died before it recorded its release
                with suppress(ObjectNotFound):
                    client.set_flow_run_state(run.id, Crashed(message="Its process was killed."))
    for name in dead_before:
        if not markers.get(name):
            remove_marker(workspace, name)
