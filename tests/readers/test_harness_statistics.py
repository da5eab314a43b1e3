"""Totals that a harness computes over a whole task, or over a sample's epochs."""

import json
import math
import sys

import pytest
from harness_files import TIME, inspect_log, inspect_sample, inspect_total, lm_eval_folder, lm_eval_row
from support import cli, only_run

import evalpair

N = 40
REFERENCES = [f"the cat number {n % 6} sat on the mat all day" for n in range(N)]


def task(folder, metric, cells, total, kind="none", **more):
    rows = [lm_eval_row(number, kind, **{metric: cell}) for number, cell in enumerate(cells)]
    lm_eval_folder(folder, {"sums": rows}, model=folder.name, totals={f"{metric},{kind}": total}, **more)
    return folder


def reason(folder, metric, **layout):
    return only_run(folder / f"samples_sums_{TIME}.jsonl", **layout).unjudgeable[metric]


def known(metric, flaws):
    """Rows, and the total that the harness gives them. More flaws make a worse model."""
    if metric in ("bleu", "chrf"):
        sacrebleu = pytest.importorskip("sacrebleu")
        outputs = [text.replace("sat on", "ate") if n < flaws else text for n, text in enumerate(REFERENCES)]
        total = getattr(sacrebleu, f"corpus_{metric}")(outputs, [REFERENCES]).score
        return [[*pair] for pair in zip(REFERENCES, outputs, strict=True)], total
    if metric == "f1":
        return [[n % 2, n % 2 if n >= flaws else 1 - n % 2] for n in range(N)], 1 - flaws / N
    if metric.startswith("inst_level"):
        cells = [[n >= flaws] * (1 + n % 3) for n in range(N)]
        return cells, sum(map(sum, cells)) / sum(map(len, cells))
    cells = [[-(10 + n) * (1.01 + flaws / 40 + n % 3 / 10), 10 + n] for n in range(N)]
    nats = -sum(cell[0] for cell in cells) / sum(cell[1] for cell in cells)
    return cells, nats / math.log(2) if metric == "bits_per_byte" else math.exp(nats)


def pair(root, metric, **more):
    more |= {"higher_is_better": {"sums": {metric: "per" not in metric}}}
    return [task(root / name, metric, *known(metric, flaws), **more) for name, flaws in (("big", 2), ("small", 30))]


@pytest.mark.parametrize("kind", ["none", "strict"])
@pytest.mark.parametrize(
    "metric", ["bleu", "chrf", "f1", "word_perplexity", "byte_perplexity", "bits_per_byte", "inst_level_loose_acc"]
)
def test_a_corpus_metric_has_the_harnesss_value(tmp_path, metric, kind):
    folders = pair(tmp_path, metric, kind=kind)
    for named in ({}, {"metric": metric}, {"metric": f"{metric},{kind}"}):
        (row,) = evalpair.compare(*folders, **named).results.to_dict("records")
        assert [row["baseline_mean"], row["candidate_mean"]] == pytest.approx([known(metric, n)[1] for n in (2, 30)])
        assert (row["wins"], row["losses"]) == (0, N if "per" in metric else 28)
    shown = cli("compare", *folders, "--json").stdout
    assert not [word for word in ("per.", "truth.", "statistic.") if word + metric in shown]


@pytest.mark.parametrize("metric", ["bleu", "word_perplexity"])
def test_the_statistic_survives_the_store(space, metric):
    space.plan({"name": metric, "margin": 0.1})
    pair(space.root / "inbox", metric)
    (row,) = space.run()["results"]
    assert (row["statistic"], row["candidate_mean"]) == (metric, pytest.approx(known(metric, 30)[1]))


@pytest.mark.parametrize("metric", ["f1", "word_perplexity"])
def test_the_parts_of_a_total_are_never_averaged(tmp_path, metric):
    shown = cli("compare", *pair(tmp_path, metric), "--metric", metric, "--statistic", "mean")
    assert "give no mean" in " ".join((shown.stdout + shown.stderr).split())


def test_a_total_that_is_not_reproduced_cannot_be_judged(tmp_path, monkeypatch):
    cells, total = known("bleu", 4)
    assert "its rows give" in reason(task(tmp_path / "a", "bleu", cells, total + 0.01), "bleu")
    custom = {"sums": {"metric_list": [{"metric": "bleu", "aggregation": "def mine(items): ..."}]}}
    assert "of its own" in reason(task(tmp_path / "b", "bleu", cells, total, configs=custom), "bleu")
    several = [[[reference, "another"], output] for reference, output in cells]
    assert "several references" in reason(task(tmp_path / "c", "bleu", several, total), "bleu")
    assert "not every row" in reason(task(tmp_path / "d", "bleu", [*cells, None], total), "bleu")
    assert "0 or 1" in reason(task(tmp_path / "e", "f1", [[0, 2], [1, 1]], 1.0), "f1")
    folder = task(tmp_path / "f", "bleu", cells, total)
    assert "keeps no text" in reason(folder, "bleu", excerpt_length=0)
    monkeypatch.setitem(sys.modules, "sacrebleu.metrics", None)
    assert "evalpair[text]" in reason(folder, "bleu")
    (folder / f"results_{TIME}.json").unlink()
    assert "results file" in reason(folder, "bleu")


def test_real_corpus_metrics(shared):
    folders = [shared / "lm-eval" / "mock" / f"mock-{side}" for side in ("baseline", "candidate")]
    metrics = ["bleu", "chrf", "f1", "word_perplexity", "byte_perplexity", "bits_per_byte"]
    rows = evalpair.compare(*folders, metric=metrics).results.to_dict("records")
    assert len(rows) == len(metrics)
    for folder, column in zip(folders, ("baseline_mean", "candidate_mean"), strict=True):
        totals = json.loads(next(folder.glob("results_*")).read_text())["results"]
        for row in rows:
            assert row[column] == pytest.approx(totals[row["dataset"]][row["metric"] + ",none"])


def log(root, model, *totals, grades="CII"):
    samples = [
        inspect_sample(n, "C" if n % 2 else grade, epoch) for n in range(N) for epoch, grade in enumerate(grades, 1)
    ]
    return inspect_log(root / f"{model}.json", samples, results={"scores": totals}, model=model)


@pytest.mark.parametrize(
    ("reducer", "statistic", "total"), [("pass_at_2", "pass@2", 5 / 6), ("pass_k_2", "pass^2", 0.5)]
)
def test_inspects_pass_rates(tmp_path, reducer, statistic, total):
    reduced, mean = inspect_total(reducer=reducer, accuracy=total), inspect_total(reducer="mean", accuracy=2 / 3)
    for totals, expected in (
        ([reduced], {("match", statistic): total}),
        ([reduced, mean], {("match", "mean"): 2 / 3, (f"match/{reducer}", statistic): total}),
    ):
        rows = evalpair.compare(*(log(tmp_path, model, *totals) for model in "ab")).results.to_dict("records")
        assert {(row["metric"], row["statistic"]): row["candidate_mean"] for row in rows} == pytest.approx(expected)


def test_a_pass_rate_that_is_not_reproduced_cannot_be_judged(tmp_path):
    for total, grades in (
        (inspect_total(reducer="pass_at_2", accuracy=0.9), "CII"),
        (inspect_total(reducer="pass_at_2", accuracy=5 / 6), "CPI"),
        (inspect_total(reducer="pass_at_2", attack_rate=5 / 6), "CII"),
    ):
        assert "pass_at_2" in only_run(log(tmp_path, "a", total, grades=grades)).unjudgeable["match"]


def test_logs_with_different_reducers_need_a_statistic(tmp_path):
    baseline = log(tmp_path, "a", inspect_total(accuracy=2 / 3))
    candidate = log(tmp_path, "b", inspect_total(reducer="pass_at_2", accuracy=5 / 6))
    shown = cli("compare", baseline, candidate)
    assert "mean and pass@2" in " ".join((shown.stdout + shown.stderr).split())
    results = evalpair.compare(baseline, candidate, statistic="mean").results
    assert results["candidate_mean"].tolist() == pytest.approx([2 / 3])
