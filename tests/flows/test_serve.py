"""`serve`, `release` and a worker, against a real Prefect server."""

import json
import signal
import stat
import subprocess
import sys
import uuid
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import httpx
import psutil
import pytest
from filelock import FileLock
from serving import Served, background, eventually, free_port, is_alive
from support import ROOT, Space, clean_environment, command, frame, outcomes, process, write

pytestmark = pytest.mark.xdist_group("prefect")


def decisions(space, candidate):
    return space.sql(f"SELECT decision FROM decisions WHERE candidate = '{candidate}'")


def release_event(payload):
    resource = {"prefect.resource.id": "registry.model"}
    return {
        "event": "evalpair.model.released",
        "resource": resource,
        "payload": payload,
        "id": str(uuid.uuid4()),
        "occurred": datetime.now(UTC).isoformat(),
    }


def release_runs(server, space, payload):
    ended = [run for run in server.all_flow_runs(space) if run["end_time"] or run["state_name"] == "Merged"]
    return [run for run in ended if run["parameters"].get("release") == payload]


def test_serve_catches_up_and_shows_its_steps_and_artifacts(served):
    assert eventually(lambda: decisions(served.space, "small-early")) == [{"decision": "pass"}]
    (run,) = eventually(
        lambda: [run for run in served.flow_runs(served.space) if run["name"] == "catch-up" and run["end_time"]]
    )
    assert run["state_type"] == "COMPLETED"
    of_run = {"flow_runs": {"id": {"any_": [run["id"]]}}}

    def edges():
        tasks = served.post("/task_runs/filter", of_run)
        names = {task["id"]: task["name"].split("-")[0] for task in tasks}
        return {
            f"{names.get(upstream['id'])} > {names[task['id']]}"
            for task in tasks
            for upstream in task["task_inputs"].get("wait_for", [])
        }

    graph = {"ingest > verify", "verify > summarize", "summarize > permutation", "summarize > bootstrap"}
    graph |= {"permutation > decide", "bootstrap > decide", "decide > write", "write > report"}
    eventually(lambda: edges() == graph)
    artifacts = {one["type"]: one["data"] for one in served.post("/artifacts/filter", of_run)}
    assert "PASS: small-early" in artifacts["markdown"]
    assert json.loads(artifacts["table"])[0]["verdict"] == "superior"
    passes = {"filter": {"event": {"name": ["evalpair.decision.pass"]}}}
    events = eventually(lambda: served.post("/events/filter", passes)["events"])
    assert "small-early" in [event["payload"]["candidate"] for event in events]


def test_the_server_wants_the_credential_that_only_its_owner_can_read(served):
    assert httpx.post(f"{served.url}/api/flows/filter", trust_env=False).status_code == 401
    assert httpx.get(served.url, trust_env=False).status_code == 200
    assert stat.S_IMODE((served.space.root / ".evalpair" / "credential").stat().st_mode) == 0o600
    assert served.environment["PREFECT_API_AUTH_STRING"] not in served.log.read_text()
    assert "already being served" in process("serve", "--workspace", served.space.root).stderr


def test_a_release_and_its_duplicates_make_one_decision(served, tmp_path):
    path = write(tmp_path / "qa.csv", frame(outcomes(losses=90)[1]))
    assert "sent its event" in process("release", "small-2", path, "--workspace", served.space.root).stdout
    served.post("/events", [release_event({"model": "small-2"})])
    eventually(lambda: len(release_runs(served, served.space, {"model": "small-2"})) == 2)
    assert decisions(served.space, "small-2") == [{"decision": "fail"}]
    names = {run["state_name"] for run in release_runs(served, served.space, {"model": "small-2"})}
    assert names - {"Merged"} == {"Completed"}


def test_a_malformed_event_fails_a_flow_run(served):
    served.post("/events", [release_event({"name": "small-3"})])
    (run,) = eventually(lambda: release_runs(served, served.space, {"name": "small-3"}))
    assert (run["state_type"], "malformed" in run["state"]["message"]) == ("FAILED", True)


@pytest.mark.parametrize("has_url", [False, True])
def test_a_release_with_the_server_down_waits_and_is_judged_later(space, has_url):
    space.plan()
    space.put("big", outcomes()[0])
    down = {"PREFECT_API_URL": f"http://127.0.0.1:{free_port()}/api", "PREFECT_HOME": str(space.root / "home")}
    finished = process("release", "small-2", "--workspace", space.root, **(down if has_url else {}))
    assert (finished.returncode, "the next run will judge it" in finished.stdout, finished.stderr) == (0, True, "")
    assert space.run()["waiting"] == [{"plan": "swap", "candidate": "small-2", "reason": "it has no readable runs yet"}]
    space.put("small-2", outcomes(gains=30)[1])
    assert space.decide()["decision"] == "pass"


def test_a_schedule_fires_and_stopping_leaves_no_process(served, space):
    space.plan()
    space.put("big", outcomes()[0])
    environment = served.environment | {"EVALPAIR_DEPLOYMENT_PREFIX": "second-"}
    with Served(space, "--cron", "* * * * * */5", "--timezone", "Asia/Seoul", **environment) as second:
        eventually(lambda: "0 new decisions" in second.log.read_text())
        space.put("small", outcomes(gains=30)[1])
        assert eventually(lambda: decisions(space, "small")) == [{"decision": "pass"}]
        assert any(run["auto_scheduled"] for run in served.flow_runs(space))
        family = eventually(lambda: psutil.Process(second.process.pid).children(recursive=True))
        second.process.send_signal(signal.SIGTERM)
        assert second.process.wait(60) == 0
        eventually(lambda: not any(map(is_alive, family)), 15)


def test_a_worker_runs_the_deployments_of_prefect_yaml(served, space):
    space.plan()
    space.put("big", outcomes()[0])
    prefect = Path(sys.executable).with_name("prefect")
    environment = served.environment | {"EVALPAIR_WORKSPACE": str(space.root), "PREFECT_WORKER_QUERY_SECONDS": "1"}
    text = (ROOT / "deployments" / "prefect.yaml").read_text()
    # Other names keep these apart from the deployments of `serve`, and the schedule can't wait for the night.
    text = text.replace("name: nightly", "name: pool-nightly").replace("name: on-release", "name: pool-on-release")
    write(space.root / "deployments" / "prefect.yaml", text.replace("0 2 * * *", "* * * * * */20"))

    def call(*arguments):
        finished = subprocess.run(
            arguments,
            cwd=space.root,
            env=clean_environment(DO_NOT_TRACK="1", **environment),
            capture_output=True,
            text=True,
        )
        assert finished.returncode == 0, finished.stdout + finished.stderr

    worker = [
        prefect,
        "worker",
        "start",
        "--pool",
        "evalpair",
        "--type",
        "process",
        "--install-policy",
        "never",
        "--limit",
        "1",
    ]
    with background(worker, space.root / "worker.log", **environment):
        eventually(lambda: served.post("/work_pools/filter", {}))
        call(prefect, "--no-prompt", "deploy", "--all", "--prefect-file", "deployments/prefect.yaml")
        space.put("small-pool", outcomes(gains=30)[1])
        call(ROOT / "deployments" / "send-release.sh", "small-pool")
        (run,) = eventually(lambda: release_runs(served, space, {"model": "small-pool"}))
        eventually(
            lambda: any(run["auto_scheduled"] and run["state_type"] == "COMPLETED" for run in served.flow_runs(space))
        )
    assert run["state_type"] == "COMPLETED"
    assert decisions(space, "small-pool") == [{"decision": "pass"}]
    assert space.sql("SELECT model FROM releases") == [{"model": "small-pool"}]


CRASH_ORPHANS = """
import sys, uuid
from evalpair.flows.orphans import crash_orphaned_runs
from evalpair.workspace import Workspace

crash_orphaned_runs(Workspace.at(sys.argv[1]), {uuid.UUID(sys.argv[2])}, "serve-second")
"""


def states(server, space):
    return {run["id"]: run["state_type"] for run in server.all_flow_runs(space)}


def kill_and_wait_for_children(server):
    family = psutil.Process(server.process.pid).children(recursive=True)
    server.process.kill()
    eventually(lambda: not any(map(is_alive, family)), 15)
    return family


def test_the_next_serve_crashes_the_runs_of_a_killed_one_and_no_others(served, space, tmp_path):
    space.plan()
    space.run()
    environment = served.environment | {"EVALPAIR_DEPLOYMENT_PREFIX": "killed-"}
    markers = space.root / ".evalpair" / "alive"
    with (
        FileLock(space.root / ".evalpair" / "run.lock") as lock,
        background(command("run", "--workspace", space.root), tmp_path / "run.log", **environment) as survivor,
    ):
        with Served(space, **environment) as doomed:
            eventually(lambda: len(served.flow_runs(space)) == 2)
            live, killed = sorted(served.flow_runs(space), key=lambda run: run["name"] == "catch-up")
            eventually(lambda: all((markers / f"{run['id']}.lock").exists() for run in (live, killed)))
            assert kill_and_wait_for_children(doomed)

        def add_run(state, **parameters):
            path = f"/deployments/{killed['deployment_id']}/create_flow_run"
            return served.post(path, {"state": {"type": state}, "parameters": parameters})["id"]

        starting = add_run("PENDING", release={"model": "small-lost"})
        foreign = add_run("RUNNING", workspace=str(tmp_path / "other"))
        assert states(served, space)[killed["id"]] == "RUNNING"
        with Served(space, log="next.log", **environment):
            found = states(served, space)
            assert [found[killed["id"]], found[starting], found[live["id"]]] == ["CRASHED", "CRASHED", "RUNNING"]
            assert states(served, Space(tmp_path / "other")) == {foreign: "RUNNING"}
            assert space.sql("SELECT model FROM releases") == [{"model": "small-lost"}]
            assert not (markers / f"{killed['id']}.lock").exists()

            # While this serve is alive, a run without a marker may be one that it is starting.
            unmarked = add_run("PENDING")
            arguments = [sys.executable, "-c", CRASH_ORPHANS, space.root, killed["deployment_id"]]
            subprocess.run(arguments, env=clean_environment(**environment), check=True)
            assert states(served, space)[unmarked] == "PENDING"
            lock.release()
            assert survivor.wait(60) == 0


@pytest.fixture(scope="module")
def protected(tmp_path_factory):
    """A second server, with CSRF protection. Events sent to it start no runs in the workspaces of other tests."""
    space = Space(tmp_path_factory.mktemp("protected"))
    space.plan()
    space.put("big", outcomes()[0])
    with Served(space, PREFECT_SERVER_CSRF_PROTECTION_ENABLED="true") as server:
        yield server


def send_release(server, model, **overrides):
    environment = clean_environment(**server.environment | overrides)
    script = ROOT / "deployments" / "send-release.sh"
    return subprocess.run([script, model], env=environment, capture_output=True, text=True)


def test_a_burst_of_releases_takes_few_runs_and_loses_none(protected):
    space, models = protected.space, [f"small-{number:02}" for number in range(20)]
    space.put(models[-1], outcomes(gains=30)[1])
    protected.post("/events", [release_event({"model": model}) for model in models] + [release_event({"name": "x"})])

    def ended():
        runs = [run for run in protected.all_flow_runs(space) if run["parameters"].get("release")]
        return (
            len(runs) == 21 and not {"SCHEDULED", "PENDING", "RUNNING"} & {run["state_type"] for run in runs} and runs
        )

    counts = Counter(run["state_name"] for run in eventually(ended, pause=1))
    assert (counts["Failed"], counts["Completed"] + counts["Merged"]) == (1, 20)
    assert counts["Merged"] >= 12  # a busy server queues the last events only after the first runs have started
    assert sorted(row["model"] for row in space.sql("SELECT model FROM releases")) == models
    assert decisions(space, models[-1]) == [{"decision": "pass"}]


def test_the_release_script_works_with_csrf_protection(protected):
    login = tuple(protected.environment["PREFECT_API_AUTH_STRING"].split(":"))
    assert httpx.post(f"{protected.url}/api/events", json=[], auth=login, trust_env=False).status_code == 403
    refused = send_release(protected, "small-csrf", PREFECT_API_AUTH_STRING="evalpair:wrong")
    assert (refused.returncode, "401" in refused.stderr) == (1, True)
    sent = send_release(protected, "small-csrf")
    assert (sent.returncode, sent.stderr) == (0, "")
    payload = {"model": "small-csrf"}
    eventually(
        lambda: payload in [run["parameters"].get("release") for run in protected.all_flow_runs(protected.space)]
    )


def test_killing_serve_ends_its_server_too(protected):
    """This is the last test of `protected`, which it destroys."""
    url = protected.url
    assert kill_and_wait_for_children(protected)
    with pytest.raises(httpx.ConnectError):
        httpx.get(url, trust_env=False)
