"""Statistics other than the mean, through gates, missing results, slices, reports, power and the store."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from support import Space, cli, frame, write

import evalpair

N = 600
RNG = np.random.default_rng(1)
LABELS = (RNG.random(N) < 0.4).astype(int)
TOPICS = np.where(np.arange(N) % 2, "odd", "even")
SIGNAL, WAITS, NOISE = RNG.normal(size=N), RNG.lognormal(0, 0.4, N), RNG.lognormal(0, 0.05, N)
SENTENCES = [" ".join(RNG.choice([*"abcdefghij"], 12)) for _ in range(N)]


def ranker(skill, **columns):
    return frame(skill * LABELS + SIGNAL, label=LABELS, topic=TOPICS, **columns)


def classifier(skill, **columns):
    return frame((skill * (LABELS - 0.5) + SIGNAL > 0).astype(int), label=LABELS, topic=TOPICS, **columns)


def speaker(skill, **columns):
    outputs = [text[: -2 * int(signal > skill - 1) or None] for text, signal in zip(SENTENCES, SIGNAL, strict=True)]
    return frame(outputs, reference=SENTENCES, topic=TOPICS, **columns)


def server(skill, **columns):
    return frame(WAITS * NOISE**skill / skill, words=1 + LABELS, topic=TOPICS, **columns)


CASES = {
    "auc": (ranker, {}),
    "average_precision": (ranker, {}),
    "hits@20": (ranker, {}),
    **dict.fromkeys(["accuracy", "f1", "macro_f1", "precision", "recall"], (classifier, {})),
    **dict.fromkeys(["bleu", "chrf", "wer", "cer"], (speaker, {})),
    **dict.fromkeys(["median", "p95"], (server, {"direction": "lower"})),
    "ratio": (server, {"direction": "lower", "per": "words"}),
}


@pytest.mark.parametrize("statistic", CASES)
def test_a_better_model_passes_and_a_worse_one_fails(statistic):
    model, options = CASES[statistic]
    options = options | {"metric": "score", "statistic": statistic, "slices": "topic", "resamples": 999}
    found = evalpair.compare(model(1), model(3), **options)
    assert (found.decisions.decision[0], found.results.statistic[0]) == ("pass", statistic)
    assert len(found.slices) == 2
    assert "gain" in set(found.inspection_queue.reason)
    assert evalpair.compare(model(3), model(1), **options).decisions.decision[0] == "fail"


@pytest.mark.parametrize("statistic", CASES)
def test_timeouts_on_a_fifth_of_the_units_never_pass(statistic):
    model, options = CASES[statistic]
    status = np.where(np.arange(N) % 5, "ok", "timeout")
    found = evalpair.compare(
        model(2), model(2, status=status), metric="score", statistic=statistic, margin=0.05, **options
    )
    assert found.decisions.decision[0] in ("fail", "inconclusive")
    assert found.results.n_missing[0] == N // 5


def test_a_slow_tail_fails_its_gate_and_is_in_every_summary_with_latency(tmp_path):
    old = frame(LABELS, latency=WAITS)
    new = frame(LABELS, latency=np.where(np.arange(N) % 12, 0.5 * WAITS, 4 * WAITS))
    assert "p95 latency is" in evalpair.compare(old, new, margin=0.05).decisions.summary[0]
    rule = {"metric": "latency", "direction": "lower", "relative_margin": 0.1}
    assert evalpair.compare(old, new, statistic="p95", **rule).decisions.decision[0] == "fail"
    few = evalpair.compare(old[:50], old[:50], statistic="p95", **rule)
    assert list(few.decisions.blocked_by[0]) == ["too_little_data"]
    few.report(tmp_path / "report.html")


def test_a_quantile_among_the_timeouts_is_not_bounded():
    status = np.where(np.arange(N) % 10, "ok", "timeout")
    found = evalpair.compare(
        frame(WAITS), frame(WAITS / 10, status=status), metric="score", statistic="p95", direction="lower", margin=0.1
    )
    assert found.decisions.decision[0] == "inconclusive"


def test_seeds_widen_the_interval_and_give_their_share_of_the_variance():
    def seeds(skills):
        return pd.concat(ranker(skill, repeat=seed) for seed, skill in enumerate(skills))

    steady, varied = (
        evalpair.compare(seeds([1] * 5), seeds(skills), statistic="auc").results.iloc[0]
        for skills in ([1.2] * 5, [0.6, 0.9, 1.2, 1.5, 1.8])
    )
    assert (steady.verdict, varied.verdict) == ("superior", "inconclusive")
    assert varied.run_variance_share > 0.9


def test_scores_are_not_taken_for_classes():
    with pytest.raises(evalpair.EvalpairError, match="auc"):
        evalpair.compare(ranker(1), ranker(2), metric="score", statistic="accuracy", margin=0.05)


def test_named_classes_need_a_positive_one():
    names = np.array(["ham", "spam"])
    old, new = (classifier(skill).assign(score=lambda t: names[t.score], label=names[LABELS]) for skill in (1, 2))
    with pytest.raises(evalpair.EvalpairError, match="--positive"):
        evalpair.compare(old, new, metric="score", statistic="f1")
    found = evalpair.compare(old, new, metric="score", statistic="f1", positive="spam")
    assert found.results.candidate_mean[0] == pytest.approx(metrics.f1_score(LABELS, classifier(2).score))


def test_a_python_function_is_a_statistic():
    def correlation(truth, values):
        return np.corrcoef(truth, values)[0, 1]

    row = evalpair.compare(ranker(1), ranker(2), metric="score", statistic=correlation).results.iloc[0]
    assert (row.verdict, row.candidate_mean) == ("superior", pytest.approx(correlation(LABELS, ranker(2).score)))


def test_an_unknown_statistic_is_refused_with_the_known_ones():
    with pytest.raises(evalpair.EvalpairError, match="macro_f1"):
        evalpair.compare(frame([1, 0]), frame([1, 1]), statistic="mode")


def test_long_outputs_are_scored_whole():
    reference = " ".join(["word"] * 400)
    old, new = (frame([1] * 3, output=text, reference=reference) for text in (reference, reference[:-200]))
    assert evalpair.compare(old, new, statistic="wer").results.candidate_mean[0] == pytest.approx(0.1)


@pytest.mark.parametrize("statistic", ["auc", "macro_f1", "wer", "p95"])
def test_a_workspace_decides_reports_and_reproduces(tmp_path, statistic):
    (model, options), space = CASES[statistic], Space(tmp_path)
    space.plan({"statistic": statistic, "margin": 0.05} | options)
    space.put("big", model(1))
    space.put("small", model(3))
    decision = space.decide()
    assert decision["decision"] == "pass"
    for command in (["reproduce", decision["comparison_id"]], ["inspect"], ["check"]):
        assert space.cli(*command).exit_code == 0
    assert any(statistic in page.read_text() for page in tmp_path.rglob("*.html"))


def test_power_sizes_a_statistic_from_a_pilot(tmp_path):
    files = [write(tmp_path / f"{skill}.csv", ranker(skill)) for skill in (1, 2)]
    assert (
        '"units_needed": null'
        not in (found := cli("power", *files, "--statistic", "auc", "--margin", 0.01, "--json")).output
    )
    assert found.exit_code == 0


@pytest.mark.parametrize(("k", "published"), [(1, 0.420), (2, 0.273), (3, 0.220), (4, 0.200)])
def test_tau_bench_has_its_published_pass_rates(shared, k, published):
    (table,) = map(pd.read_csv, (shared / "taubench").glob("*.csv"))
    table = table.drop(columns="id").rename(columns={"cluster": "id", "trial": "repeat"})
    found = evalpair.compare(table, table.copy(), metric="outcome", statistic=f"pass^{k}")
    assert found.results.baseline_mean[0] == pytest.approx(published, abs=0.0005)


def test_cora_has_its_known_aucs(shared):
    files = [shared / "cora" / f"{name}.csv" for name in ("two-hop", "four-hop")]
    found = evalpair.compare(
        *files, id=["source", "target"], columns={"repeat": "seed"}, metric="score", statistic="auc"
    )
    assert [*found.results.iloc[0][["baseline_mean", "candidate_mean"]]] == pytest.approx(
        [0.695754, 0.779233], abs=1e-6
    )


def test_a_pooled_auc_is_not_won_by_telling_the_datasets_apart():
    labels, is_first = np.arange(N) % 10 < np.repeat([1, 9], N // 2), np.arange(N) < N // 2
    old, new = (
        frame(scores + SIGNAL, label=labels, dataset=np.where(is_first, "a", "b"))
        for scores in (labels, 9.0 * ~is_first)
    )
    assert evalpair.compare(old, new, statistic="auc", pool="equal").decisions.decision[0] == "fail"


def test_junk_is_no_correct_negative():
    junk = classifier(1).assign(score=lambda t: t.score.astype(str).mask((LABELS == 0) & (SIGNAL > 0), "junk"))
    found = evalpair.compare(classifier(1), junk, metric="score", statistic="f1")
    assert found.results.delta[0] < 0
    assert "classes_differ" in set(found.checks.code)


def test_reversed_labels_and_a_floor_in_shares_are_questioned():
    with pytest.raises(evalpair.EvalpairError, match="--positive 0"):
        evalpair.compare(ranker(-2), ranker(-1), statistic="auc")
    with pytest.raises(evalpair.EvalpairError, match="100"):
        evalpair.compare(speaker(1), speaker(2), metric="score", statistic="bleu", floor=0.35)


def test_empty_outputs_fail():
    found = evalpair.compare(speaker(1), speaker(1).assign(score=""), metric="score", statistic="bleu", margin=1)
    assert (found.decisions.decision[0], found.results.candidate_mean[0]) == ("fail", 0)


def test_new_references_are_noticed_by_a_run_with_nothing_else_to_do(tmp_path):
    space, wrong = Space(tmp_path), [text[:-6] for text in SENTENCES]
    space.plan({"name": "output", "statistic": "wer", "truth": "references.txt"})
    for model, lines in (("big", wrong), ("small", SENTENCES)):
        space.put(model, "\n".join(lines), "speech.txt")
    for references, decision in ((SENTENCES, "pass"), (wrong, "fail")):
        write(tmp_path / "references.txt", "\n".join(references))
        assert space.decide()["decision"] == decision
