"""Timing calls and whole processes."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

Rows = Iterator[tuple[str, ...]]
EVALPAIR = [sys.executable, "-m", "evalpair"]


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def best_time(call: Callable[[], object], budget: float = 1.0) -> float:
    """The fastest of as many calls as fit the budget. A quick call is made at least twice, to warm it up."""
    times: list[float] = []
    while sum(times) < budget or (len(times) < 2 and times[0] < 3 * budget):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def run_process(arguments: Sequence[object], **environment: str) -> Usage:
    start = time.perf_counter()
    with subprocess.Popen([*map(str, arguments)], stdout=subprocess.DEVNULL, env=os.environ | environment) as child:
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in (0, 3, 4):  # the last two are decisions
        raise RuntimeError(f"{arguments} exited {child.returncode}")
    return Usage(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def best_process(arguments: Sequence[object], times: int = 5) -> Usage:
    return min(run_process(arguments) for _ in range(times))


def duration(seconds: float) -> str:
    return (
        f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:,.0f} s" if seconds > 99 else f"{seconds:.3g} s"
    )


def ratio(value: float) -> str:
    return f"{value:,.0f}x" if value >= 10 else f"{value:.2g}x"


def print_table(rows: Iterable[Sequence[object]]) -> None:
    for position, row in enumerate(rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
        if position == 0:
            print("|---" * len(row) + "|")
