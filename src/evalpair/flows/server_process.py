"""A Prefect server on an inherited socket. It stops when its parent does, even under `kill -9`."""

import os
import socket
import sys
import threading
import time

import uvicorn
from prefect.server.api.server import create_app

from evalpair.flows.server import SHUTDOWN_SECONDS


def main(descriptor: int, is_temporary: bool) -> None:
    app = create_app(ephemeral=is_temporary, final=True)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2))

    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)  # returns when the parent's end of the pipe closes
        server.should_exit = True
        time.sleep(SHUTDOWN_SECONDS / 2)
        os._exit(0)

    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run(sockets=[socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "temporary")
