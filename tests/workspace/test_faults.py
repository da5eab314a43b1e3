"""Nothing is lost or doubled."""

import json
import multiprocessing
import os
import random
import resource
import shutil
import signal
import subprocess
import threading
import time

import duckdb
import pytest
from support import Space, clean_environment, command, frame, outcomes

from evalpair.pipeline.workspace_run import run_workspace
from evalpair.workspace import Workspace

DOUBLED = "SELECT candidate FROM results GROUP BY candidate HAVING count(*) > 1"


@pytest.fixture
def started(space):
    space.plan()
    space.put("big", outcomes()[0])
    space.put("small", outcomes(gains=30)[1])
    space.run()
    return space


def arrive(space, number):
    """As a careful writer does it, by a rename."""
    draft = space.put(f"small-{number}", outcomes(losses=number % 7, gains=30, seed=number)[1], ".draft")
    draft.rename(draft.with_name("qa.csv"))


def test_fifty_kills_with_rival_runs_and_a_live_reader(started):
    # Children of a server that has done the imports start at once, so the kills land in the work itself.
    context = multiprocessing.get_context("forkserver")
    modules = ("ingest", "jobs", "resample", "write")
    context.set_forkserver_preload(
        ["pandas", "scipy.special", "evalpair.report.pages", *(f"evalpair.pipeline.{name}" for name in modules)]
    )
    rng, faults, done = random.Random(0), [], threading.Event()

    def start():
        child = context.Process(target=run_workspace, args=(Workspace.at(started.root),))
        child.start()
        return child

    def read_all_the_time():
        with duckdb.connect(started.root / "evalpair.duckdb", read_only=True) as client:
            while not done.wait(0.05):
                try:
                    seen = set(client.sql("SELECT comparison_id FROM decisions").fetchall())
                    faults.extend(seen - set(client.sql("SELECT comparison_id FROM results").fetchall()))
                    faults.extend(client.sql(DOUBLED).fetchall())
                except duckdb.Error as error:
                    faults.append(error)

    start().join()
    arrive(started, 0)
    began = time.monotonic()
    start().join()
    whole_run = time.monotonic() - began
    reader = threading.Thread(target=read_all_the_time)
    reader.start()
    kills = arrivals = 0
    try:
        while kills < 50:
            arrivals += 1
            arrive(started, arrivals)
            for child in [start(), start()]:
                child.join(rng.uniform(0, whole_run))
                child.kill()
                child.join()
                assert child.exitcode in (0, -signal.SIGKILL)
                kills += child.exitcode != 0
        started.run()
    finally:
        done.set()
        reader.join()
    assert faults == []
    counts = "SELECT count(*) AS n, count(DISTINCT candidate) AS models FROM {}"
    for view in ("decisions", "results"):
        assert started.sql(counts.format(view)) == [{"n": arrivals + 2, "models": arrivals + 2}]
    assert started.sql("SELECT count(*) AS n FROM scores") == [{"n": 400 * (arrivals + 3)}]
    assert started.sql("SELECT DISTINCT look FROM decisions") == [{"look": 1}]
    assert not (started.root / "store" / ".staging").exists()


def test_a_commit_whose_index_was_never_written_is_finished_later(started):
    index = started.root / ".evalpair" / "index"
    before = {path: path.read_bytes() for path in index.iterdir()}
    arrive(started, 1)
    started.run()
    for name in ("last_commit.json", "decisions.jsonl"):
        (index / name).write_bytes(before[index / name])
    assert (len(started.sql("FROM latest_decisions")), len(started.sql("FROM runs"))) == (2, 3)
    assert started.run()["decisions"] == []


@pytest.mark.parametrize("largest_file", [200, 4_000, 9_000])
def test_a_full_disk_loses_nothing(started, largest_file):
    arrive(started, 1)
    finished = subprocess.run(
        command("run", "--no-prefect", "--workspace", started.root),
        env=clean_environment(PYTHONDONTWRITEBYTECODE="1"),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file)),
    )
    assert (finished.returncode, "Traceback" in finished.stderr) == (1, False)
    started.run()
    assert started.sql("SELECT candidate, look FROM decisions") == [
        {"candidate": name, "look": 1} for name in ("small", "small-1")
    ]


@pytest.mark.parametrize("parts", [None, ["plans", "inbox", "store"]])
def test_a_moved_workspace_judges_nothing_again(started, tmp_path, parts):
    moved = tmp_path / "moved"
    with duckdb.connect(started.root / "evalpair.duckdb") as analyst:
        analyst.execute("CREATE TABLE notes AS SELECT 'mine' AS note")
    for part in parts or ["."]:
        shutil.copytree(started.root / part, moved / part)
    shutil.rmtree(started.root)
    assert Space(moved).run()["decisions"] == []
    with duckdb.connect(moved / "evalpair.duckdb", read_only=True) as client:
        assert client.sql("SELECT decision FROM latest_decisions").fetchall() == [("pass",)]
    for kept in [] if parts else [*moved.glob("evalpair-*.duckdb")] or [None]:
        with duckdb.connect(kept, read_only=True) as client:
            assert client.sql("FROM notes").fetchall() == [("mine",)]


def test_an_unchanged_file_is_not_read_again_and_a_disguised_change_is(started):
    path = started.root / "inbox" / "small" / "qa.csv"
    started.plan(owner="Someone else")
    assert started.run()["decisions"] == []
    assert len(started.sql("FROM sources")) == 2
    before = path.stat()
    path.write_text(path.read_text().replace(",1.0", ",0.0"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert started.decide()["decision"] == "fail"


def test_a_partly_copied_file_spends_no_look(started):
    whole = frame(outcomes(gains=40)[1].astype(int)).to_csv(index=False)
    for end in (0, 5, 700, len(whole) - 7, len(whole) - 4, len(whole) - 2):
        started.put("small-2", whole[:end])
        outcome = json.loads(started.cli("run", "--no-prefect", "--json").stdout)
        assert [row["look"] for row in outcome["decisions"]] in ([], [None])
    started.put("small-2", whole)
    assert started.decide()["look"] == 1


def test_status_never_presents_an_old_decision_as_new(started, tmp_path):
    def status():
        return json.loads(started.cli("status", "--json").stdout)

    assert [row["from_last_run"] for row in status()["decisions"]] == [True]
    started.put("small-3", "id,score\nq0")
    started.run(exit_code=2)
    assert [row["from_last_run"] for row in status()["decisions"]] == [False]
    frame(outcomes(losses=9)[1]).to_csv(tmp_path / "qa.csv", index=False)
    started.cli("ingest", tmp_path / "qa.csv", "--model", "small")
    now = status()
    assert (now["is_up_to_date"], now["decisions"]) == (False, [])
    assert [item["candidate"] for item in now["waiting"]] == ["small-3", "small"]
    printed = started.cli("status").stdout
    assert all(text in printed for text in ("The last run ended at", "outdated", "small-3/qa.csv, line 2"))
