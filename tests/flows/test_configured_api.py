"""The server that Prefect's own settings name."""

import json
import os
import subprocess
import sys

import pytest
from serving import Served, eventually
from support import clean_environment, process, write

pytestmark = pytest.mark.xdist_group("prefect")

PROFILES = "active = 'a'\n[profiles.a]\nPREFECT_API_URL = 'http://a'\n[profiles.b]\nPREFECT_API_URL = 'http://b'"
PROFILE = {"home/profiles.toml": PROFILES}
PYPROJECT = PROFILE | {"pyproject.toml": "[tool.prefect]\napi.url = 'http://pyproject'"}
PREFECT_TOML = PYPROJECT | {"prefect.toml": "[api]\nurl = 'http://toml'"}
DOTENV = PREFECT_TOML | {".env": 'HOST=dotenv\nexport prefect_api_url="http://${HOST}" # a comment'}
HOME = {"PREFECT_HOME": "home"}
# Files in the current folder, variables, and the address that they give.
CASES = [
    ({}, {}, None),
    ({}, {"PREFECT_PROFILE": "local"}, "http://127.0.0.1:4200/api"),
    ({}, HOME | {"PREFECT_PROFILE": "local"}, None),
    (PROFILE, HOME, "http://a"),
    (PROFILE, HOME | {"PREFECT_PROFILE": "b"}, "http://b"),
    (PROFILE, HOME | {"PREFECT_PROFILE": "unknown"}, None),
    (PROFILE, {"PREFECT_PROFILES_PATH": "home/profiles.toml"}, "http://a"),
    (PROFILE | {".env": "PREFECT_PROFILES_PATH=home/profiles.toml"}, {}, "http://a"),
    (PROFILE | {"prefect.toml": "profiles_path = 'home/profiles.toml'"}, {}, "http://a"),
    (PROFILE | {".env/pyvenv.cfg": "", "pyproject.toml": "[tool.ruff]"}, HOME, "http://a"),
    (PYPROJECT, HOME, "http://pyproject"),
    (PREFECT_TOML, HOME, "http://toml"),
    (DOTENV, HOME, "http://dotenv"),
    (DOTENV, HOME | {"PREFECT_API_URL": "http://variable"}, "http://variable"),
    (DOTENV, HOME | {"PREFECT_API_URL": ""}, None),
]
COMPARE = """
import json, os, sys
from evalpair.flows.configured_api import configured_api_url
assert "prefect" not in sys.modules
from prefect.settings import Settings

for folder, variables in json.load(sys.stdin):
    os.chdir(folder)
    os.environ.update(variables)
    print(json.dumps([configured_api_url(), Settings().api.url or None]))
    for name in variables:
        del os.environ[name]
"""


def test_the_address_is_the_one_that_prefect_finds(tmp_path):
    cases = []
    for number, (files, variables, _) in enumerate(CASES):
        folder = tmp_path / str(number)
        folder.mkdir()
        for name, text in files.items():
            os.utime(write(folder / name, text), (number, number))  # Prefect caches by relative path and time
        cases.append((str(folder), variables))
    output = subprocess.check_output(
        [sys.executable, "-c", COMPARE],
        input=json.dumps(cases),
        cwd=tmp_path,
        env=clean_environment(HOME=str(tmp_path), PREFECT_API_URL=None),
        text=True,
    )
    assert [json.loads(line) for line in output.splitlines()] == [[url, url] for *_, url in CASES]


def test_a_broken_settings_file_is_named(space):
    write(space.root / "prefect.toml", "[api")
    finished = process("release", "small", cwd=space.root, PREFECT_API_URL=None)
    assert (finished.returncode, "prefect.toml, which is not valid TOML" in finished.stderr) == (2, True)


def test_run_serve_and_release_use_the_server_of_a_profile(served, space, tmp_path):
    space.plan()
    settings = [f"{name} = '{served.environment[name]}'" for name in ("PREFECT_API_URL", "PREFECT_API_AUTH_STRING")]
    write(tmp_path / ".prefect" / "profiles.toml", "\n".join(["active = 'team'", "[profiles.team]", *settings]))
    user = {"HOME": str(tmp_path), "PREFECT_API_URL": None, "EVALPAIR_DEPLOYMENT_PREFIX": "profile-"}

    assert process("run", cwd=space.root, **user).returncode == 0
    assert [run["state_type"] for run in served.flow_runs(space)] == ["COMPLETED"]
    with Served(space, **user):
        assert "sent its event" in process("release", "small-profile", cwd=space.root, **user).stdout
        eventually(lambda: any(run["parameters"].get("release") for run in served.all_flow_runs(space)))
    assert not (space.root / ".evalpair" / "server.log").exists()
