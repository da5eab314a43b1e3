import shutil
from pathlib import Path

import pytest
from support import Space, cli

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """Real eval files that belong to other people, kept beside the repository."""
    if not SHARED.is_dir():
        pytest.skip("no shared data beside the repository")
    return SHARED


@pytest.fixture
def space(tmp_path):
    return Space(tmp_path / "workspace")


@pytest.fixture(scope="session")
def judged_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert cli("demo", "--no-prefect", "--workspace", folder).exit_code == 0
    return folder


@pytest.fixture
def demo(judged_demo, tmp_path):
    return Space(shutil.copytree(judged_demo, tmp_path / "demo"))
