"""What the harnesses reported, recomputed from the rows that we ingest."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import only_run, read, refusal

import evalpair
from evalpair.plan import Layout
from evalpair.readers import find_sources, read_source
from evalpair.run import ERROR, OK, TIMEOUT, find_metric


@cache
def reading_of(path):
    parts = [read_source(source, Layout(), Layout()) for source in find_sources(path, Layout())[0]]
    return [run for part in parts for run in part.runs], [file for part in parts for file in part.unreadable]


def totals(shared, harness):
    rows = [row for row in json.loads((shared / "harness_totals.json").read_text()) if row["run"].startswith(harness)]
    assert rows
    return [(*reading_of(shared / row["run"]), row) for row in rows]


def test_lm_eval_totals(shared):
    for runs, unreadable, total in totals(shared, "lm-eval"):
        name, metric = total["key"].removeprefix("GROUP ").split(" ")
        chosen = [run for run in runs if name in (run.dataset, *run.groups)]
        if not chosen:
            assert "prompt-before" in unreadable[0].message
            assert "team_allocation_2024-11-21T23-54-01.536172.jsonl.gz, line 246" in unreadable[0].message
        elif metric == "perplexity,none":
            assert np.exp(chosen[0].scores["log_perplexity"].values.mean()) == pytest.approx(total["reported"])
        elif find_metric(metric, chosen[0].unjudgeable):
            assert metric.split(",")[0] in ("ter", "mcc")
        elif find_metric(metric, chosen[0].statistics):  # a statistic is stated only where it gave the total
            assert len(chosen[0].items) == total["n"]
        else:
            values = np.concatenate([run.scores[find_metric(metric, run.scores)].values for run in chosen])
            assert (values.mean(), len(values)) == pytest.approx((total["reported"], total["n"]))


def test_inspect_totals_once_its_errors_are_left_out(shared):
    for (run,), _, total in totals(shared, "inspect"):
        _, name, reducer, statistic = total["key"].split("/")
        if statistic != "stderr":
            assert not run.unjudgeable
            score = run.scores[name]
            rows = pd.Series(score.values, run.items["unit_id"].to_pylist())[score.statuses == OK]
            units = rows.groupby(level=0).agg("max" if reducer == "max" else "mean")
            assert (units.mean(), len(units)) == pytest.approx((total["reported"], total["n"]))


def test_inspect_errors_stay_in_our_own_mean(shared):
    compared = evalpair.compare(
        shared / "inspect/mock/baseline", shared / "inspect/mock/candidate", metric="letter", range=(0, 1)
    )
    # Inspect reports 6/11, having dropped the one sample that errored in every epoch.
    assert compared.results[["n_units", "n_clusters", "candidate_mean"]].values.tolist() == [
        [12, 4, pytest.approx(6 / 12)]
    ]


def test_promptfoo_totals(shared):
    for runs, _, total in totals(shared, "promptfoo"):
        *column, key = total["key"].split(" ")
        chosen = [runs[int(column[0][3:])]] if column else runs
        success = np.concatenate([run.scores["success"].values for run in chosen])
        errored = np.isin(np.concatenate([run.scores["success"].statuses for run in chosen]), (ERROR, TIMEOUT))
        counts = {"stats.successes": success.sum(), "testPassCount": success.sum(), "stats.errors": errored.sum()}
        counts |= {"testErrorCount": errored.sum(), "stats.failures": np.sum((success == 0) & ~errored)}
        metric = "latency" if key == "totalLatencyMs" else key.removeprefix("namedScores.")
        assert len(success) == total["n"]
        assert not any(run.unjudgeable for run in chosen)
        if key in counts:
            assert counts[key] == total["reported"]
        elif metric == "latency" and "v3" in total["run"]:
            assert metric not in chosen[0].scores  # every row came from the cache
        else:
            weight = 3 if metric == "exact" else 1  # the header multiplies by the assertion's weight
            assert weight * np.nansum(chosen[0].scores[metric].values) == pytest.approx(total["reported"])


def test_every_layout_of_one_inspect_log_is_one_run(shared):
    paths = [*shared.glob("inspect/mock/baseline*/*")]
    assert (len(paths), len({replace(only_run(path), source="").run_id for path in paths})) == (3, 1)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("inspect/mock/status-*/*", "unfinished"),
        ("inspect/upstream-fixtures/*no-samples.json", "holds 0 samples"),
        ("inspect/upstream-fixtures/log_with_nan.txt", "holds 0 samples"),
        ("inspect/upstream-fixtures/2025-02-11T15-17*", "no sample has a score"),
        ("lm-eval/gsm8k-trimmed/samples*", "3 rows, and the results file counts 1,319"),
    ],
)
def test_incomplete_files_are_refused(shared, pattern, message):
    assert {message in refusal(path) for path in shared.glob(pattern)} == {True}


def test_a_broken_subtask_leaves_the_others(shared):
    folders = shared / "lm-eval/musr/prompt-before", shared / "lm-eval/musr/prompt-after"
    compared = evalpair.compare(*folders, cluster="doc.narrative")
    assert compared.decisions.decision[0] == "not_comparable"
    assert compared.results[["n_units", "n_clusters"]].values.tolist() == [[250, 250], [256, 64]]


def test_every_retrieval_total_is_reproduced(shared):
    for path in [*shared.glob("trec/bm25/*"), *shared.glob("trec/robust03/*_*"), shared / "trec/nist/out.test.aq"]:
        run = only_run(path)
        assert (run.unjudgeable, run.directions) == ({}, dict.fromkeys(run.scores, "higher"))


def test_the_retrieval_answers(shared):
    plain, pagerank, closepair = (
        shared / f"trec/bm25/BM25_bm25{end}.trec_eval" for end in ("", "_pagerank", "_closepair")
    )
    results = evalpair.compare(plain, pagerank, closepair, metric=["map", "P_10"]).results
    assert set(results.n_units) == {349}
    assert [results.baseline_mean[0], *results.candidate_mean[::2]] == pytest.approx([0.1185, 0.1186, 0.1414], abs=6e-5)
    assert (results.p_value[0], results.p_value[1]) == (pytest.approx(0.21, abs=0.015), 0.0625)
    for path in shared.glob("trec/robust03/*_*"):
        scores = only_run(path).scores
        assert scores.get("P@10", scores.get("P_10")).values.mean() == pytest.approx(
            0.451 if "apl" in path.name else 0.380
        )
    assert len(read(shared / "trec/nist/out.test.aq").runs[0].items) == 3
