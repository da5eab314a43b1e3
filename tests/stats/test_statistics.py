"""Statistics other than the mean, against other libraries and their definitions."""

from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pytest
import sacrebleu
from scipy.stats import binomtest
from sklearn import metrics

from benchmarks.statistic_rates import DESIGNS, rates
from benchmarks.texts import made_up_texts
from evalpair import stats
from evalpair.stats.statistics import Sample, statistic_named
from evalpair.stats.statistics.function import UserFunction

SCIKIT_LEARN = {
    "auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "accuracy": metrics.accuracy_score,
    "f1": metrics.f1_score,
    "macro_f1": partial(metrics.f1_score, average="macro"),
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
}
REFERENCES, (OUTPUTS,) = made_up_texts(40, [0.3])
OUTPUTS[3], REFERENCES[5], OUTPUTS[7] = "", "", "Hello, World!"


def linearised(name, sample):
    return statistic_named(name).linearise(sample)


def sample_for(name, seed=0, n=40, weighted=False):
    rng, statistic = np.random.default_rng(seed), statistic_named(name)
    weights = rng.uniform(0.2, 3, n) if weighted else None
    truth = 1.0 * rng.integers(4 if name in ("accuracy", "macro_f1") else 2, size=n)
    if statistic.reads == "text":
        return Sample(np.zeros(n), weights, {"counts": statistic.count(OUTPUTS, REFERENCES)})
    if statistic.reads == "ratio":
        return Sample(rng.lognormal(size=n), weights, {"per": truth})
    if statistic.reads == "repeats":
        return Sample(1.0 * rng.integers(5, size=n), weights, {"attempts": 4 + truth})
    if statistic.reads == "classes":
        return Sample(np.where(rng.random(n) < 0.6, truth, rng.permutation(truth)), weights, {"truth": truth})
    return Sample(np.round(rng.normal(truth), seed % 3), weights, {"truth": truth})  # rounding makes ties


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", SCIKIT_LEARN)
def test_values_match_scikit_learn(name, weighted):
    for seed in range(6):
        sample = sample_for(name, seed, weighted=weighted)
        expected = SCIKIT_LEARN[name](sample.columns["truth"], sample.scores, sample_weight=sample.weights)
        assert linearised(name, sample).value == pytest.approx(expected, abs=1e-12)


def test_macro_f1_counts_a_class_that_is_only_predicted_and_not_one_that_is_absent():
    truth, guesses = np.array([0.0, 0, 1, 1, 1]), np.array([0.0, 3, 1, 1, 0])
    found = linearised("macro_f1", Sample(guesses, None, {"truth": truth}))
    assert found.value == pytest.approx(SCIKIT_LEARN["macro_f1"](truth, guesses))


@pytest.mark.parametrize(("name", "reference"), [("bleu", sacrebleu.corpus_bleu), ("chrf", sacrebleu.corpus_chrf)])
def test_values_match_sacrebleu(name, reference):
    assert linearised(name, sample_for(name)).value == pytest.approx(reference(OUTPUTS, [REFERENCES]).score)


def edit_distance(said, meant):
    row = list(range(len(meant) + 1))
    for piece in said:
        above, row = row, [row[0] + 1]
        for at, other in enumerate(meant):
            row.append(min(above[at] + (piece != other), above[at + 1] + 1, row[at] + 1))
    return row[-1]


@pytest.mark.parametrize(("name", "pieces"), [("wer", str.split), ("cer", list)])
def test_error_rates_match_a_plain_edit_distance(name, pieces):
    edits = sum(map(edit_distance, map(pieces, OUTPUTS), map(pieces, REFERENCES)))
    assert linearised(name, sample_for(name)).value == pytest.approx(edits / sum(map(len, map(pieces, REFERENCES))))


@pytest.mark.parametrize(("name", "share"), [("median", 0.5), ("p5", 0.05), ("p95", 0.95), ("p99.9", 0.999)])
def test_quantiles_match_numpy(name, share):
    for seed in range(3):
        sample = sample_for(name, seed)
        assert linearised(name, sample).value == pytest.approx(np.quantile(sample.scores, share))


@pytest.mark.parametrize("k", [1, 2, 4])
@pytest.mark.parametrize(("mark", "rule"), [("@", any), ("^", all)])
def test_pass_rates_match_enumeration(mark, rule, k):
    sample = sample_for(f"pass{mark}{k}")
    units = [np.arange(n) < passes for passes, n in zip(sample.scores, sample.columns["attempts"], strict=True)]
    expected = [np.mean([*map(rule, combinations(unit, k))]) for unit in units]
    assert linearised(f"pass{mark}{k}", sample).scores == pytest.approx(expected)


@pytest.mark.parametrize("k", [1, 3, 10, 100])
def test_hits_are_the_positives_strictly_above_the_kth_negative(k):
    """This is the Open Graph Benchmark's definition. With fewer than K negatives it says nothing of a model."""
    for seed in range(6):
        sample = sample_for("hits@1", seed)
        positives, negatives = (sample.scores[sample.columns["truth"] == label] for label in (1, 0))
        found = linearised(f"hits@{k}", sample)
        if len(negatives) < k:
            assert found is None
        else:
            assert found.value == pytest.approx(np.mean(positives > np.sort(negatives)[-k]))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", [*SCIKIT_LEARN, "ratio", "wer", "cer", "bleu", "chrf", "pass@2", "pass^2"])
def test_a_units_score_is_the_value_plus_its_influence(name, weighted):
    sample, step = sample_for(name, 1, weighted=weighted), 1e-5
    found, statistic, n = linearised(name, sample), statistic_named(name), len(sample)
    slopes = []
    for nudge in step * np.eye(n):
        low, high = (statistic.linearise(replace(sample, weights=sample.unit_weights + by)) for by in (-nudge, nudge))
        slopes.append((high.value - low.value) / (2 * step))
    assert found.scores == pytest.approx(found.value + n * np.array(slopes), rel=1e-4, abs=1e-4)
    if found.extremes:
        assert found.extremes[0] - 1e-9 <= found.scores.min() <= found.scores.max() <= found.extremes[1] + 1e-9


@pytest.mark.parametrize("name", ["hits@3", "median", "p90"])
def test_scores_of_a_stepwise_statistic_average_to_its_value(name):
    for seed in range(3):
        found = linearised(name, sample_for(name, seed))
        assert found.scores.mean() == pytest.approx(found.value)


def test_a_function_that_is_a_mean_gives_back_each_units_score():
    sample = sample_for("auc", 2)
    found = UserFunction(lambda truth, values: np.abs(truth - values).mean()).linearise(sample)
    assert found.scores == pytest.approx(np.abs(sample.columns["truth"] - sample.scores))


def test_the_standard_error_of_a_change_in_auc_is_delongs():
    baseline = sample_for("auc", 1, n=600)
    candidate = replace(baseline, scores=np.round(baseline.scores + np.random.default_rng(0).normal(size=600), 1))
    is_positive = baseline.columns["truth"] == 1
    before, after = (
        np.sign(np.subtract.outer(one.scores[is_positive], one.scores[~is_positive])) / 2
        for one in (baseline, candidate)
    )
    variance = sum(means.var(ddof=1) / len(means) for means in map((after - before).mean, (0, 1)))
    sums = stats.summarize(*(linearised("auc", one).scores for one in (baseline, candidate)))
    assert sums.se == pytest.approx(variance**0.5, rel=0.002)


@pytest.mark.parametrize("name", ["auc", "average_precision", "hits@1", "f1", "precision", "recall"])
def test_a_sample_without_positives_is_undefined(name):
    assert linearised(name, Sample(np.zeros(5), None, {"truth": np.zeros(5)})) is None


@pytest.mark.parametrize(("right", "wrong"), [(3, 9), (20, 2), (5, 0), (0, 6), (200, 100)])
def test_the_bounds_on_f1_follow_from_clopper_and_pearsons(right, wrong):
    """F1 is 2J / (1 + J), where J is the share of true positives among the units that aren't true negatives."""
    design = replace(DESIGNS["f1, 60 units"], n_units=500)
    truth, guesses = (1.0 * (np.arange(500) < count) for count in (right + wrong, right))
    runs = [Sample(guesses, None, {"truth": truth})]
    found = design.summarized(design.plan(floor=0.5, reason="test"), (runs, runs)).own.bounds
    shares = np.array(binomtest(right, right + wrong).proportion_ci())
    assert [found.low, found.high] == pytest.approx(2 * shares / (1 + shares), abs=0.01)


@pytest.mark.parametrize(
    "name",
    [
        "auc, 500 units, 2% positive",
        "hits@10, 20 x 20, half negative",
        "f1, 500 units, 2% positive",
        "ratio, 100 units, sigma 0.5, 10% succeed",
        "bleu, 100 units, 2% empty",
        "p95, 1,000 units, 3% time out, relative",
    ],
)
def test_false_passes_are_rare(name):
    assert max(rates(name, 150)[:4]) <= 5.5  # 2.5% and a little over two standard errors


def test_too_few_units_give_no_bound_on_a_quantile():
    assert rates("p95, 60 units", 10).unbounded == 100
