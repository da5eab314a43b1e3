"""The flow run once from the command line, with none of Prefect's own output."""

import os
from collections.abc import Callable

from evalpair.flows.server import prefect_api
from evalpair.pipeline.outcome import Outcome
from evalpair.workspace import Workspace

# The logs still reach the server, where Prefect's UI shows them.
QUIET = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_HANDLERS_DEBUG_LEVEL": "CRITICAL",
}


def run_flow(workspace: Workspace, announce: Callable[[str], None]) -> Outcome:
    announce("Starting Prefect")
    os.environ.update(QUIET | os.environ)
    with prefect_api(workspace) as server:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        from evalpair.flows.judge import announcer, judge

        if server:
            server.wait_until_ready()
        announcer.set(announce)
        try:
            return judge(str(workspace.root))
        finally:
            # Both would otherwise be sent at exit, when a temporary server is already gone.
            APILogWorker.drain_all(timeout=10)
            EventsWorker.drain_all(timeout=10)
