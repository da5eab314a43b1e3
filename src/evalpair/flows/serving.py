"""`evalpair serve`: a Prefect server if there is none, and the two deployments on it."""

import os
import signal
from collections.abc import Callable

from evalpair.flows.server import prefect_api, quieten
from evalpair.flows.watchdog import SERVE_PID_VARIABLE
from evalpair.settings import Settings
from evalpair.store.commits import Store
from evalpair.workspace import Workspace

DEFAULT_PORT = 4200


def serve(
    workspace: Workspace, settings: Settings, port: int = DEFAULT_PORT, say: Callable[[str], None] = print
) -> None:
    Store(workspace)  # refuses a newer store before anything starts
    quieten()
    os.environ[SERVE_PID_VARIABLE] = str(os.getpid())  # flow runs inherit it, and end when this process does
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a stop during start-up also cleans up
    with prefect_api(workspace, port) as server:
        from evalpair.flows.connection import require_api
        from evalpair.flows.deployments import schedule_of, serve_deployments

        def ready() -> None:
            say(f"Serving {workspace.root}: nightly at '{settings.cron}' ({settings.timezone}), and on every release.")
            if server:
                say(f"Prefect's UI is at {server.url}, and its password is in {server.credential_file}.")

        schedule_of(settings)
        require_api(server)
        serve_deployments(workspace, settings, server, ready)
