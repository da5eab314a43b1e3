"""`serve`, `release` and a worker, against a real Prefect server."""

import json
import signal
import stat
import subprocess
import sys
import uuid
from datetime import UTC, datetime
from pathlib import Path

import httpx
import psutil
import pytest
from filelock import FileLock
from serving import Served, background, eventually, free_port, is_alive
from support import ROOT, clean_environment, frame, outcomes, process, write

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
    return [run for run in server.flow_runs(space) if run["parameters"].get("release") == payload and run["end_time"]]


def test_serve_catches_up_and_shows_its_steps_and_artifacts(served):
    assert eventually(lambda: decisions(served.space, "small-early")) == [{"decision": "pass"}]
    (run,) = eventually(
        lambda: [run for run in served.flow_runs(served.space) if run["name"] == "catch-up" and run["end_time"]]
    )
    assert run["state_type"] == "COMPLETED"
    of_run = {"flow_runs": {"id": {"any_": [run["id"]]}}}
    steps = {"ingest", "verify", "permutation", "bootstrap", "write"}
    eventually(lambda: {task["name"].split("-")[0] for task in served.post("/task_runs/filter", of_run)} >= steps)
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
    assert {run["state_type"] for run in release_runs(served, served.space, {"model": "small-2"})} == {"COMPLETED"}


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


def test_killing_serve_ends_its_run_too(served, space):
    space.plan()
    space.run()
    environment = served.environment | {"EVALPAIR_DEPLOYMENT_PREFIX": "killed-"}
    with FileLock(space.root / ".evalpair" / "run.lock"), Served(space, **environment) as doomed:
        eventually(lambda: any(run["state_type"] == "RUNNING" for run in served.flow_runs(space)))
        family = psutil.Process(doomed.process.pid).children(recursive=True)
        doomed.process.kill()
        assert family
        eventually(lambda: not any(map(is_alive, family)), 15)
