from pathlib import Path

import pytest
from support import Space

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
