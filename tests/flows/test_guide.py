import pytest
from guides import follow
from support import ROOT

pytestmark = pytest.mark.xdist_group("prefect")


def test_the_guide_to_a_cheaper_model(served, tmp_path):
    environment = served.environment | {"EVALPAIR_DEPLOYMENT_PREFIX": "guide-"}
    assert follow(ROOT / "docs" / "guides" / "cheaper-model.md", tmp_path, **environment) > 0
