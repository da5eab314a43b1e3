"""Stops a process when something that it depends on goes away, even if that was killed with `kill -9`."""

import os
import threading
import time
from collections.abc import Callable

POLL_SECONDS = 0.2
SERVE_PID_VARIABLE = "EVALPAIR_SERVE_PID"


def watch(should_stop: Callable[[], bool], stop: Callable[[], None]) -> None:
    """Calls `stop` once, from a background thread, when `should_stop` first returns true."""

    def wait_and_stop() -> None:
        while not should_stop():
            time.sleep(POLL_SECONDS)
        stop()

    threading.Thread(target=wait_and_stop, name="evalpair-watchdog", daemon=True).start()


def watch_parent(parent_pid: int, stop: Callable[[], None]) -> None:
    """The parent supplies its own id, because it may have died before this process got here."""
    watch(lambda: os.getppid() != parent_pid, stop)


def end_with_serve() -> None:
    """Ends a flow run when the `serve` that started it dies. The run could otherwise wait for its server for ever."""
    if serve_pid := os.environ.pop(SERVE_PID_VARIABLE, None):
        watch_parent(int(serve_pid), lambda: os._exit(1))  # commits are atomic, so a run can stop at any moment
