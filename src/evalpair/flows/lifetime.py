"""Ties the processes of flow runs to the `serve` that started them."""

import os
import threading
import time

_VARIABLE = "EVALPAIR_SERVE_PID"


def adopt_flow_runs() -> None:
    os.environ[_VARIABLE] = str(os.getpid())


def end_with_serve() -> None:
    """After `kill -9`, a run would wait for its server for ever. Stopping at any moment is safe."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    if parent := os.environ.pop(_VARIABLE, None):
        threading.Thread(target=watch, args=(int(parent),), daemon=True).start()
