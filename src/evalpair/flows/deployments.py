"""The nightly and on-release deployments, served from this process."""

import asyncio
import os
import signal
import subprocess
import threading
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
from evalpair.flows.server import LocalServer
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
            f"cron: '{settings.cron}' is not a cron expression. Two every night is '0 2 * * *'."
        ) from None


def serve_deployments(
    workspace: Workspace, settings: Settings, server: LocalServer | None, ready: Callable[[], None]
) -> None:
    """Returns on SIGINT or SIGTERM, or when the workspace's own server dies."""
    common: dict[str, Any] = {
        "parameters": {"workspace": str(workspace.root)},
        "entrypoint_type": EntrypointType.MODULE_PATH,
    }
    trigger = DeploymentEventTrigger(expect={RELEASED}, parameters={"release": WHOLE_PAYLOAD})
    # The runner's own limit dies with it; a deployment's would stay held for minutes after a kill.
    runner: Any = Runner(name="evalpair", limit=1, query_seconds=POLL_SECONDS)
    prefix = settings.deployment_prefix
    nightly = runner.add_deployment(
        judge.to_deployment(f"{prefix}nightly", schedule=schedule_of(settings), **common)
    )
    runner.add_deployment(judge.to_deployment(f"{prefix}on-release", triggers=[trigger], **common))
    with get_client(sync_client=True) as client:
        client.create_flow_run_from_deployment(nightly, name="catch-up")
    if server and (process := server.process):
        threading.Thread(target=_stop_with, args=(process, runner), daemon=True).start()
    ready()
    with suppress(KeyboardInterrupt, TerminationSignal):
        asyncio.run(runner.start())
    if server and server.process and server.process.poll() is not None:
        raise ConnectionError(f"The Prefect server stopped. See {server.log_file}")


def _stop_with(server: "subprocess.Popen[bytes]", runner: Runner) -> None:
    server.wait()
    if runner.started:
        os.kill(os.getpid(), signal.SIGTERM)
