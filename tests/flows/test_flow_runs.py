"""Problems, retries, notifications and Dask, in flow runs on a real Prefect server."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from distributed import Client
from serving import background, eventually, free_port, webhook
from support import ROOT, Space, clean_environment, command, outcomes, process, write

pytestmark = pytest.mark.xdist_group("prefect")


@pytest.fixture
def run(served, space):
    space.plan()
    space.put("big", outcomes()[0])
    return lambda **settings: process("run", "--json", "--workspace", space.root, **served.environment, **settings)


def test_unreadable_input_fails_the_flow_after_the_other_work(served, space, run):
    space.put("small", outcomes(losses=90)[1])
    space.put("small-cut", "id,score\nq0")
    write(space.root / "plans" / "broken.yaml", "name: [")
    finished = run()
    assert (finished.returncode, "Traceback" in finished.stderr) == (2, False)
    assert [row["decision"] for row in json.loads(finished.stdout)["decisions"]] == ["fail"]
    (flow_run,) = served.flow_runs(space)
    assert flow_run["state_type"] == "FAILED"
    assert "qa.csv, line 2" in flow_run["state"]["message"]
    assert "broken.yaml" in flow_run["state"]["message"]


def test_transient_faults_are_retried_and_bad_input_is_not(served):
    script = """
from prefect import flow
from evalpair.errors import EvalpairError
from evalpair.flows.tasks import PrefectRunner
from evalpair.pipeline.steps import write

@flow
def count_attempts(kind):
    attempts = []
    class FailsOnce:
        def write(self, decided):
            attempts.append(1)
            if len(attempts) == 1:
                raise {"disk": OSError, "input": EvalpairError}[kind]()
    with PrefectRunner(None, print) as runner:
        try:
            runner.run(write, FailsOnce(), []).result()
        except EvalpairError:
            pass
    return len(attempts)

print(count_attempts("disk"), count_attempts("input"))
"""
    environment = clean_environment(DO_NOT_TRACK="1", **served.environment)
    assert (
        subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True).stdout
        == "2 1\n"
    )


def test_each_decision_is_sent_once_and_a_failed_one_is_sent_later(served, space, run):
    with webhook() as direct, webhook() as behind_block:
        save = (
            f"CustomWebhookNotificationBlock(name='n', url='{behind_block.url}', "
            f"json_data={{'subject': '{{{{subject}}}}'}}).save('team')"
        )
        imports = "from prefect.blocks.notifications import CustomWebhookNotificationBlock"
        subprocess.run(
            [sys.executable, "-c", f"{imports}; {save}"],
            env=clean_environment(DO_NOT_TRACK="1", **served.environment),
            check=True,
        )
        write(space.root / "settings.yaml", f"notify_url: {direct.url}\nnotify_block: custom-webhook/team")
        space.put("small<!channel>", outcomes(gains=30)[1])
        direct.status = 503
        refused = run()
        assert ("HTTP 503" in refused.stderr, "secret-path" in refused.stderr + refused.stdout) == (True, False)
        assert "HTTP 503" in space.cli("status").stdout
        direct.status = 200
        assert run().returncode == 0
    assert [(body["candidate"], body["decision"]) for body in direct.bodies] == [("small<!channel>", "pass")]
    assert "<" not in direct.bodies[0]["text"]
    assert behind_block.bodies == [{"subject": "small&lt;!channel&gt; against big (swap): pass"}]


def test_a_refused_message_is_reported_and_does_not_hold_back_later_ones(served, space, run):
    for model in ("small-1", "small-2", "small-3"):
        space.put(model, outcomes(gains=30)[1])
    space.run()
    script = """
import sys
from prefect.blocks.notifications import MattermostWebhook
from evalpair.flows.notify import notify
from evalpair.settings import Settings
from evalpair.workspace import Workspace

folder, url, port, attempts = sys.argv[1:]
MattermostWebhook(hostname="127.0.0.1", port=int(port), token="secret-path").save("chat")
for _ in range(int(attempts)):
    for problem in notify(Workspace.at(folder), Settings(notify_url=url, notify_block="mattermost-webhook/chat")):
        print(problem.message)
"""
    retried = [401, 403, 404, 408, 429, 500]
    with webhook() as direct, webhook() as behind_block:
        direct.next_statuses, behind_block.next_statuses = [*retried, 400], [503, 400]
        reported = subprocess.check_output(
            [sys.executable, "-c", script, space.root, direct.url, str(behind_block.server_port), "8"],
            env=clean_environment(DO_NOT_TRACK="1", **served.environment),
            text=True,
        ).splitlines()
    assert [body["candidate"] for body in direct.bodies] == ["small-2", "small-3"]
    assert [body["text"].split()[0] for body in behind_block.bodies] == ["small-2", "small-3"]
    assert sum("The next run tries again" in line for line in reported) == len(retried) + 1
    refusals = [line for line in reported if "refused the message about small-1 (HTTP 400)" in line]
    assert [line.split()[0] for line in refusals] == ["notify_block", "notify_url"]
    logged = (space.root / ".evalpair" / "refused.log").read_text().splitlines()
    assert [line.split(" ", 1)[1] for line in logged] == refusals
    assert "secret-path" not in "".join(reported)


def continuous_space(root, n_datasets):
    space, rng = Space(root), np.random.default_rng(0)
    space.plan({"margin": 0.5}, resamples=40_000)
    for model in ("big", "small"):
        for number in range(n_datasets):
            space.put(model, rng.normal(size=3000), f"set{number}.csv")
    return space


def test_dask_gives_the_same_bits_as_threads_even_when_a_worker_is_killed(served, tmp_path):
    expected = continuous_space(tmp_path / "threads", 16).run()["results"]
    space, dask, address = (
        continuous_space(tmp_path / "dask", 16),
        Path(sys.executable).with_name("dask"),
        f"tcp://127.0.0.1:{free_port()}",
    )
    worker = [
        dask,
        "worker",
        address,
        "--host",
        "127.0.0.1",
        "--nthreads",
        "1",
        "--no-nanny",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    with (
        background(
            [dask, "scheduler", "--host", address, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
            tmp_path / "scheduler.log",
        ),
        background([*worker, "--name", "doomed"], tmp_path / "doomed.log", cwd=tmp_path) as doomed,
        background([*worker, "--name", "other"], tmp_path / "other.log", cwd=tmp_path),
        Client(address, timeout=60) as client,
    ):
        client.wait_for_workers(2, timeout=60)
        environment = clean_environment(EVALPAIR_DASK=address, **served.environment)
        with subprocess.Popen(
            command("run", "--json", "--workspace", space.root), env=environment, stdout=subprocess.PIPE
        ) as flow:
            eventually(lambda: all(client.processing().values()) or flow.poll() is not None, pause=0.01)
            assert flow.poll() is None
            doomed.kill()
            assert json.loads(flow.communicate(timeout=200)[0])["results"] == expected


def test_a_local_dask_cluster_gives_the_same_bits(served, tmp_path):
    space = continuous_space(tmp_path / "dask", 1)
    finished = process("run", "--json", "--workspace", space.root, EVALPAIR_DASK="local", **served.environment)
    assert json.loads(finished.stdout)["results"] == continuous_space(tmp_path / "threads", 1).run()["results"]


@pytest.mark.parametrize("script", ["run_once.py", "serve.py"])
def test_the_entry_points_judge_a_workspace(served, space, run, script):
    space.put("small", outcomes(gains=30)[1])
    write(space.root / "settings.yaml", "deployment_prefix: script-")
    log = space.root / "script.log"
    with background([sys.executable, ROOT / "flows" / script, space.root], log, **served.environment):
        eventually(lambda: "pass: small" in log.read_text())
    assert space.sql("SELECT decision FROM decisions") == [{"decision": "pass"}]
