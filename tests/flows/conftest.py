import pytest
from serving import Served
from support import Space, outcomes


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """One `evalpair serve`, whose Prefect server the other flow tests borrow: starting one is slow."""
    space = Space(tmp_path_factory.mktemp("served"))
    space.plan()
    space.put("big", outcomes()[0])
    space.put("small-early", outcomes(gains=30)[1])
    with Served(space) as server:
        yield server
