"""From a release to its decision, and what a long history costs."""

import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import numpy as np

from benchmarks.measure import EVALPAIR, Rows, best_process, best_time, duration, ratio, run_process
from evalpair.flows.server import served_server
from evalpair.pipeline.reports import write_reports
from evalpair.pipeline.runner import After, LocalRunner, StepRun
from evalpair.pipeline.workspace_run import run_workspace
from evalpair.store.query import run_query
from evalpair.workspace import Workspace

PLAN = (
    "name: plan\nowner: benchmark\nbaseline: old\ncandidates: new-*\nmetrics: "
    "[{name: score, margin: 0.1, reason: none}]\n"
)
LATEST = "SELECT decision, count(*) FROM latest_decisions GROUP BY ALL"


@contextmanager
def start_serving(folder: Path) -> Iterator[dict[str, str]]:
    """Yields the variables that name its server, once the catch-up run has ended."""
    arguments = [*EVALPAIR, "serve", "--port", "0", "--workspace", folder]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            next(line for line in process.stdout if "new decision" in line)
            time.sleep(5)
            yield served_server(Workspace.at(folder)).client_environment()
        finally:
            process.terminate()


def release_rows(scratch: Path) -> Rows:
    folder = scratch / "demo"
    run_process([*EVALPAIR, "demo", "--no-prefect", "--workspace", folder])
    workspace, times = Workspace.at(folder), []
    with start_serving(folder):
        for number in range(5):
            start = time.perf_counter()
            run_process([*EVALPAIR, "release", f"small-r{number}", folder / "inbox/small-v4", "--workspace", folder])
            while not run_query(workspace, f"FROM decisions WHERE candidate = 'small-r{number}'"):
                time.sleep(0.25)
            times.append(time.perf_counter() - start)
            time.sleep(6)
    yield "the demo, under `serve`", "median of 5", "slowest"
    yield "from `release` to a row in `decisions`", duration(np.median(times)), duration(max(times))


class WithoutReports(LocalRunner):
    """Drawing 2,000 reports would take minutes, and neither timed job reads them."""

    def run(self, step: Callable[..., object], *arguments: object, after: After = ()) -> StepRun[object]:
        return super().run(step, *arguments) if step is not write_reports else super().run(list)


def grow(folder: Path, n_comparisons: int, per_run: int = 5) -> None:
    (folder / "plans").mkdir(parents=True)
    (folder / "plans" / "plan.yaml").write_text(PLAN)
    (folder / "reports").mkdir()
    (folder / "reports" / "index.html").touch()
    rng = np.random.default_rng(0)
    for number, model in enumerate(["old", *(f"new-{number}" for number in range(n_comparisons))]):
        (folder / "inbox" / model).mkdir(parents=True)
        lines = (f"q{unit},{score}\n" for unit, score in enumerate(rng.integers(0, 2, 100)))
        (folder / "inbox" / model / "qa.csv").write_text("id,score\n" + "".join(lines))
        if number % per_run == 0:
            with WithoutReports() as runner:
                run_workspace(Workspace.at(folder), runner)


def history_rows(scratch: Path) -> Rows:
    def query_from_a_client(folder: Path) -> None:
        with duckdb.connect(folder / "evalpair.duckdb", read_only=True) as client:
            client.sql(LATEST).fetchall()

    jobs = {
        "an idle `run --no-prefect`": lambda folder: (
            best_process([*EVALPAIR, "run", "--no-prefect", "--workspace", folder]).seconds
        ),
        "`evalpair sql` on `latest_decisions`": lambda folder: (
            best_process([*EVALPAIR, "sql", LATEST, "--workspace", folder]).seconds
        ),
        "the same from a DuckDB client": lambda folder: best_time(lambda: query_from_a_client(folder)),
    }
    folders = [scratch / "short", scratch / "long"]
    grow(folders[0], 10)
    grow(folders[1], 2000, per_run=20)
    yield "stored comparisons", "10", "2,000", "growth"
    for name, job in jobs.items():
        short, long = map(job, folders)
        yield name, duration(short), duration(long), ratio(long / short)
    shutil.rmtree(folders[1])
