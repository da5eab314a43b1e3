"""Variation between whole runs must count even where the runs aren't a tidy grid."""

import numpy as np
import pandas as pd
import pytest

import evalpair

N = 300
BASE = np.random.default_rng(0).uniform(0.35, 0.7, N)


def runs(offsets, first_label=0, n_units=N, **columns):
    rng = np.random.default_rng(first_label + len(offsets))
    return pd.concat(
        pd.DataFrame({"id": range(N), "score": BASE + offset + rng.normal(0, 0.01, N), "repeat": label, **columns})[
            :n_units
        ]
        for label, offset in enumerate(offsets, first_label)
    )


@pytest.mark.parametrize("further", [runs([np.nan], 9), runs([0], 9, n_units=1)], ids=["crashed run", "one retry"])
def test_a_misfiled_run_is_noticed_beside_an_incomplete_one(further):
    found = evalpair.compare(
        *(pd.concat([runs(offsets), further]) for offsets in ([0, -0.28], [-0.09, -0.09])), margin=0.02
    )
    assert found.decisions.decision[0] == "inconclusive"
    assert "runs_differ" in set(found.flags.flag)


def test_unrelated_seeds_of_pooled_datasets_do_not_cancel():
    baseline = pd.concat([runs([0], dataset="x"), runs([0], dataset="y")])
    candidate = pd.concat([runs([0.1, -0.06, 0.02], 1, dataset="x"), runs([-0.06, 0.1, 0.02], 11, dataset="y")])
    found = evalpair.compare(baseline, candidate, margin=0.02, pool="unit", unequal_repeats=True)
    assert found.decisions.decision[0] == "inconclusive"
