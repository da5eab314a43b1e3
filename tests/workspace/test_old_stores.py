"""Stores that released versions wrote. The archives are never regenerated."""

import zipfile
from pathlib import Path

from support import Space, outcomes

from evalpair.views import DERIVED_VIEWS, STORED_VIEWS


def test_a_store_of_version_1_opens_whole_and_keeps_its_record_of_looks(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("store-v1.zip")) as archive:
        archive.extractall(tmp_path)
    space = Space(tmp_path)
    sizes = {view: len(space.sql(f"FROM {view}")) for view in STORED_VIEWS | DERIVED_VIEWS}
    assert [sizes[view] for view in ("runs", "scores", "deltas", "decisions", "signatures")] == [2, 200, 100, 1, 1]
    assert space.run()["decisions"] == []
    assert space.cli("report", "small", "--format", "md").exit_code == 0
    space.plan({"margin": 0.5})
    space.put("small-copy", outcomes(100, losses=9, gains=6)[1])
    assert [(row["decision"], row["preregistered"]) for row in space.run()["decisions"]] == [
        ("inconclusive", False)
    ] * 2
