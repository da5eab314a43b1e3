"""What a pass guarantees, and what it says that it covers."""

import json

import numpy as np
import pandas as pd
import pytest
from support import cli, frame, outcomes, write

import evalpair
from evalpair.pipeline import steps
from evalpair.pipeline.files_job import FilesJob


def compare(baseline, candidate, **options):
    return evalpair.compare(baseline, candidate, metric="score", **options)


def result(compared):
    return compared.results.iloc[0]


def decision(compared):
    return compared.decisions.iloc[0]


def width(compared):
    return result(compared).ci_high - result(compared).ci_low


def noisy_pair(n=200):
    rng = np.random.default_rng(0)
    baseline, noise = rng.uniform(0.7, 0.9, n), rng.normal(0, 0.01, n)
    return baseline, baseline + noise - noise.mean()


def repeated(runs):
    """One table, from an array with a row for each run."""
    n_runs, n_units = runs.shape
    return frame(runs.ravel(), id=np.tile(np.arange(n_units), n_runs), repeat=np.repeat(np.arange(n_runs), n_units))


def test_a_total_loss_too_rare_to_be_seen_is_allowed_for():
    # If 1% of items fell to zero the true delta would be -0.008, and 13% of such samples would show none of them.
    pair = [frame(side) for side in noisy_pair()]
    guaranteed, estimated = (compare(*pair, margin=0.005, interval=kind) for kind in ("default", "estimated"))
    assert (decision(guaranteed).decision, result(guaranteed).ci_method) == ("inconclusive", "gaffke")
    assert result(guaranteed).ci_low < -0.008
    assert (decision(estimated).decision, result(estimated).ci_method) == ("pass", "estimated")


@pytest.mark.parametrize(("n_clusters", "covers"), [(None, "new_units"), (12, "these_clusters"), (300, "new_clusters")])
def test_a_pass_says_what_it_covers(n_clusters, covers):
    columns = {"cluster": np.random.default_rng(0).permutation(1200) % n_clusters} if n_clusters else {}

    def decided(losses, gains, **options):
        pair = (frame(side, **columns) for side in outcomes(1200, losses, gains))
        return decision(compare(*pair, margin=0.05, **options))

    passed = decided(20, 20)
    assert (passed.decision, passed.covers) == ("pass", covers)
    assert (decided(20, 20, interval="distribution_free").decision == "pass") == (covers != "these_clusters")
    for losses, expected in [(80, "inconclusive"), (300, "fail")]:
        other = decided(losses, 20)
        assert (other.decision, pd.isna(other.covers)) == (expected, True)


def test_seeds_that_differ_widen_the_interval_and_equal_ones_do_not():
    rng = np.random.default_rng(0)
    baseline, noise = rng.uniform(0.3, 0.7, 2000), rng.normal(0, 0.05, (5, 2000))
    equal = baseline + noise - noise.mean(axis=1, keepdims=True)
    offsets = np.array([-0.02, -0.01, 0, 0.01, 0.02])
    averaged, alike, unlike = (
        compare(frame(baseline, id=np.arange(2000)), candidate, margin=0.01, unequal_repeats=True)
        for candidate in (
            frame(equal.mean(axis=0), id=np.arange(2000)),
            repeated(equal),
            repeated(equal + offsets[:, None]),
        )
    )
    assert width(alike) == pytest.approx(width(averaged))
    assert width(unlike) == pytest.approx(2 * 2.776 * offsets.std(ddof=1) / 5**0.5, rel=0.05)  # the t interval of seeds
    assert [decision(one).decision for one in (alike, unlike)] == ["pass", "inconclusive"]
    assert ["runs_differ" in set(one.flags.flag) for one in (alike, unlike)] == [False, True]


def test_another_models_file_under_the_baseline_gives_no_pass(tmp_path):
    baseline, candidate = outcomes(1000, losses=100, gains=8)
    write(tmp_path / "big" / "run-1" / "qa.csv", frame(baseline))
    write(tmp_path / "small" / "run-1" / "qa.csv", frame(candidate))
    assert decision(compare(tmp_path / "big", tmp_path / "small", margin=0.02)).decision == "fail"

    write(tmp_path / "big" / "run-2" / "qa.csv", frame(outcomes(1000, losses=400, seed=1)[1]))
    compared = compare(tmp_path / "big", tmp_path / "small", margin=0.02)
    assert result(compared).delta > 0.1
    assert decision(compared).decision == "inconclusive"
    (message,) = compared.flags.message[compared.flags.flag == "runs_differ"]
    assert "run-1" in message
    assert "run-2" in message


def test_repeats_cost_no_power():
    rng = np.random.default_rng(0)
    passes = rng.integers(20, 80, 30)
    counts = passes, passes + rng.integers(4, 7, 30)
    trials = [rng.permuted(np.arange(100)[:, None] < count, axis=0).astype(float) for count in counts]
    compared = compare(*map(repeated, trials), test="superiority")
    assert (decision(compared).decision, result(compared).verdict) == ("pass", "superior")
    assert (result(compared).n_units, result(compared).p_value) == (30, pytest.approx(2.0**-29))


@pytest.mark.parametrize(("largest", "is_flagged"), [(384, True), (160, False)])
def test_a_cluster_that_holds_most_of_the_data_is_flagged(largest, is_flagged):
    clusters = np.where(np.arange(400) < largest, 0, np.arange(400) // 2)
    compared = compare(*(frame(side, cluster=clusters) for side in outcomes(losses=9, gains=9)), margin=0.05)
    assert ("dominant_cluster" in set(compared.flags.flag)) == is_flagged
    assert ("96%" in decision(compared).summary) == is_flagged


@pytest.mark.parametrize("scale", [1, 40])
def test_the_assumed_range_is_reported_and_scores_missing_results(scale):
    baseline, candidate = (scale * side for side in noisy_pair())
    candidate[:3] = np.nan
    top = max(1, baseline.max(), np.nanmax(candidate))
    assumed, declared = (
        compare(frame(baseline), frame(candidate), margin=0.05 * scale, on_missing="fail", **options)
        for options in ({}, {"range": (0, float(top))})
    )
    assert ["range_assumed" in set(one.checks.code) for one in (assumed, declared)] == [True, False]
    assert result(assumed).delta == pytest.approx(np.mean(np.nan_to_num(candidate) - baseline))
    pd.testing.assert_frame_equal(*(one.sensitivity[["delta", "ci_low", "ci_high"]] for one in (assumed, declared)))


@pytest.mark.parametrize(("shift", "direction"), [(-0.8, "higher"), (0, "lower")])
def test_no_range_is_assumed_for_scores_with_no_evident_worst_value(shift, direction):
    compared = compare(*(frame(side + shift) for side in noisy_pair()), margin=0.05, direction=direction)
    assert "range_assumed" not in set(compared.checks.code)
    assert result(compared).ci_method == "estimated"


def test_power_sizes_a_distribution_free_gate(tmp_path):
    def pair(n_clusters):
        scores = noisy_pair(5 * n_clusters)
        return [frame(side, cluster=np.arange(5 * n_clusters) // 5) for side in scores]

    pilot = [write(tmp_path / f"{number}.csv", side) for number, side in enumerate(pair(40))]
    needed = {}
    for kind in ("default", "distribution_free"):
        printed = cli("power", *pilot, "--margin", 0.02, "--range", 0, 1, "--interval", kind, "--json")
        assert printed.exit_code == 0, printed.output
        (needed[kind],) = (gate["clusters_needed"] for gate in json.loads(printed.stdout)["gates"])
    assert needed["distribution_free"] > 2 * needed["default"]
    sizes = (int(share * needed["distribution_free"]) for share in (0.8, 1.1))
    rule = {"margin": 0.02, "range": (0, 1), "interval": "distribution_free"}
    decisions = [decision(compare(*pair(size), **rule)).decision for size in sizes]
    assert decisions == ["inconclusive", "pass"]


def test_only_the_shown_estimate_is_bootstrapped():
    baseline, candidate = noisy_pair()
    candidate[:3] = np.nan
    pair = [frame(side, kind=np.where(np.arange(200) % 2, "odd", "even")) for side in (baseline, candidate)]
    job = FilesJob(pair, {"metric": ["score"], "margin": 0.05, "floor": 0.5, "slices": ["kind"]})
    (batch,) = steps.ingest(job).batches
    (summary,) = steps.summarize(steps.verify(job, batch))
    (analysis,) = summary.metrics
    assert (len(analysis.slices), len(set(analysis.estimates.values()))) == (2, 3)
    assert [one for one in summary.calculations() if one.kind == "bootstrap"] == [analysis.shown.bootstrap]
