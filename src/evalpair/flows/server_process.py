"""A Prefect server on an inherited socket. It stops when its parent does, even under `kill -9`."""

import os
import socket
import sys
import time

import uvicorn
from prefect.server.api.server import create_app

from evalpair.flows.server import SHUTDOWN_SECONDS
from evalpair.flows.watchdog import watch_parent


def main(descriptor: int, parent_pid: int, is_temporary: bool) -> None:
    app = create_app(ephemeral=is_temporary, final=True)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2))

    def stop() -> None:
        server.should_exit = True
        time.sleep(SHUTDOWN_SECONDS / 2)
        os._exit(0)  # the parent is no longer there to kill a shutdown that hangs

    watch_parent(parent_pid, stop)
    server.run(sockets=[socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3] == "temporary")
