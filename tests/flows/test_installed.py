"""The package as others get it, outside the checkout. Its dependencies are borrowed from this environment."""

import subprocess
import sys

import pytest
from serving import Served, eventually
from support import ROOT, Space, clean_environment

pytestmark = pytest.mark.xdist_group("prefect")


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", *map(str, arguments), "--quiet", "--no-deps"], check=True)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo_and_serves(served, tmp_path, origin):
    if origin == "wheel":
        pip("wheel", ROOT, "--wheel-dir", tmp_path)
    elif not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    pip("install", next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}"), "--target", tmp_path / "site")
    environment = served.environment | {"PYTHONPATH": str(tmp_path / "site"), "EVALPAIR_DEPLOYMENT_PREFIX": origin}

    def output(*arguments):
        return subprocess.check_output(arguments, cwd=tmp_path, env=clean_environment(**environment), text=True)

    assert output(sys.executable, "-c", "import evalpair; print(evalpair.__file__)").startswith(str(tmp_path))
    launcher = [tmp_path / "site" / "bin" / "evalpair"]
    assert "NOT COMPARABLE" in output(*launcher, "demo")
    space = Space(tmp_path / "evalpair-demo")
    space.put("small-v6", (space.root / "inbox" / "small-v4" / "tickets.csv").read_text(), "tickets.csv")
    with Served(space, launcher=launcher, **environment) as server:
        assert eventually(lambda: "pass: small-v6" in server.log.read_text())
