"""The nightly and on-release deployments, served from this process."""

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from prefect.client.orchestration import get_client
from prefect.events import DeploymentEventTrigger
from prefect.exceptions import TerminationSignal
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from evalpair.errors import EvalpairError
from evalpair.flows.events import RELEASED
from evalpair.flows.judge import judge
from evalpair.flows.orphans import crash_orphaned_runs, serve_marked_alive
from evalpair.flows.server import LocalServer
from evalpair.flows.watchdog import watch
from evalpair.settings import Settings
from evalpair.workspace import Workspace

POLL_SECONDS = 1
# A template that names a key makes no run when the key is missing, so the flow gets the payload whole.
WHOLE_PAYLOAD = {
    "__prefect_kind": "json",
    "value": {"__prefect_kind": "jinja", "template": "{{ event.payload | tojson }}"},
}


def schedule_of(settings: Settings) -> Any:
    try:
        return Cron(settings.cron, timezone=settings.timezone)
    except ValueError:
        raise EvalpairError(
            f"cron: '{settings.cron}' is not a cron expression. For 02:00 every night, use '0 2 * * *'."
        ) from None


def serve_deployments(
    workspace: Workspace, settings: Settings, server: LocalServer | None, ready: Callable[[], None]
) -> None:
    """Returns on SIGINT or SIGTERM, and raises if the workspace or its own server goes away."""
    common: dict[str, Any] = {
        "parameters": {"workspace": str(workspace.root)},
        "entrypoint_type": EntrypointType.MODULE_PATH,
    }
    trigger = DeploymentEventTrigger(expect={RELEASED}, parameters={"release": WHOLE_PAYLOAD})
    # The limit is on the runner, because a deployment's concurrency slot stays taken for minutes after a kill.
    runner: Any = Runner(name="evalpair", limit=1, query_seconds=POLL_SECONDS)
    prefix = settings.deployment_prefix
    nightly = runner.add_deployment(judge.to_deployment(f"{prefix}nightly", schedule=schedule_of(settings), **common))
    on_release = runner.add_deployment(judge.to_deployment(f"{prefix}on-release", triggers=[trigger], **common))
    with serve_marked_alive(workspace) as marker:
        crash_orphaned_runs(workspace, {nightly, on_release}, marker)
        with get_client(sync_client=True) as client:
            client.create_flow_run_from_deployment(nightly, name="catch-up")
        watch(
            should_stop=lambda: runner.started and _fault(workspace, server) is not None,
            stop=lambda: os.kill(os.getpid(), signal.SIGTERM),
        )
        ready()
        with suppress(KeyboardInterrupt, TerminationSignal):
            asyncio.run(runner.start())
    if fault := _fault(workspace, server):
        raise ConnectionError(fault)


def _fault(workspace: Workspace, server: LocalServer | None) -> str | None:
    if not workspace.store.is_dir():
        return f"{workspace.root} was moved or deleted. Serve it again from where it is now."
    if server and server.process and server.process.poll() is not None:
        return f"The Prefect server stopped. See {server.log_file}."
    return None
