"""Changes to the input that must leave the result alone, or change it in a known way."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import frame, seeded

import evalpair

NUMBERS = ["delta", "ci_low", "ci_high", "p_value"]


@st.composite
def evals(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.integers(12, 150))
    kinds = [lambda: rng.integers(0, 2, n) * 1.0, lambda: rng.integers(1, 6, n) * 1.0, lambda: rng.normal(size=n)]
    scores = draw(st.sampled_from(kinds))
    labels = (
        {"cluster": [f"c{code}" for code in np.arange(n) % draw(st.integers(4, 12))]} if draw(st.booleans()) else {}
    )
    return frame(scores(), **labels), frame(scores(), **labels)


def results(baseline, candidate, **options):
    return evalpair.compare(baseline, candidate, resamples=2000, **options).results.drop(columns="comparison_id")


@seeded(15)
@given(evals())
def test_row_order_changes_no_bit(pair):
    shuffled = [table.sample(frac=1, random_state=seed) for seed, table in enumerate(pair)]
    pd.testing.assert_frame_equal(results(*pair), results(*shuffled), check_exact=True)


@seeded(15)
@given(evals())
def test_swapping_sides_mirrors_the_result(pair):
    forward, back = results(*pair).iloc[0], results(*pair[::-1]).iloc[0]
    assert (forward.delta, forward.p_value, forward.wins) == (-back.delta, back.p_value, back.losses)
    noise = 0.1 * (forward.ci_high - forward.ci_low)
    assert [forward.ci_low, forward.ci_high] == pytest.approx([-back.ci_high, -back.ci_low], abs=noise)


@seeded(15)
@given(evals(), st.integers(2, 5))
def test_duplicated_repeats_add_no_evidence(pair, times):
    repeated = [pd.concat([table.assign(repeat=number) for number in range(times)]) for table in pair]
    pd.testing.assert_frame_equal(results(*pair), results(*repeated), check_exact=True)


@seeded(15)
@given(evals(), st.sampled_from([2.0**-20, 0.5, 1024.0]))
def test_rescaling_a_metric_rescales_the_interval(pair, scale):
    shifted = [table.assign(score=table.score + 8) for table in pair]  # off 0 and 1, which mean pass/fail
    plain, scaled = (
        results(*shifted).iloc[0],
        results(*(table.assign(score=table.score * scale) for table in shifted)).iloc[0],
    )
    assert scaled[NUMBERS].tolist() == pytest.approx((plain[NUMBERS] * [scale, scale, scale, 1]).tolist(), rel=1e-6)


def test_workers_and_other_metrics_change_no_bit(monkeypatch):
    rng = np.random.default_rng(0)
    pair = [frame(rng.normal(size=6000), other=rng.normal(size=6000)) for _ in range(2)]
    monkeypatch.setenv("EVALPAIR_THREADS", "1")
    alone = results(*pair, metric="score")
    monkeypatch.setenv("EVALPAIR_THREADS", "3")
    together = results(*pair).query("metric == 'score'")
    assert alone[NUMBERS].to_numpy().tolist() == together[NUMBERS].to_numpy().tolist()
    assert results(*pair, metric="score", seed=1).p_value[0] != alone.p_value[0]
