import gzip
import math

import numpy as np
import pytest
from harness_files import inspect_log, inspect_sample
from support import only_run, refusal, write

import evalpair
from evalpair.readers.archives import zipfile
from evalpair.rows.keys import STATUSES

SAMPLES = [inspect_sample(number, "C", epoch) for number in range(6) for epoch in (1, 2)]


def test_deflate_zstd_and_json_give_one_run(tmp_path):
    paths = [
        inspect_log(tmp_path / "a.eval", SAMPLES),
        inspect_log(tmp_path / "b.eval", SAMPLES[::-1], compression=zipfile.ZIP_DEFLATED),
        inspect_log(tmp_path / "c.json", SAMPLES),
    ]
    assert len({only_run(path).run_id for path in paths}) == 1
    run = only_run(paths[0])
    assert (run.dataset, run.items["repeat"][:2].to_pylist()) == ("sums", ["1", "2"])
    assert [run.scores[name].values[0] for name in ("latency", "tokens", "cost")] == [1.5, 10, 0.5]


@pytest.mark.parametrize("name", ["log.eval", "log.json"])
def test_values_and_statuses(tmp_path, name):
    values = ["C", "P", "I", "N", "10", "yes", True, 0.25, math.nan, None]
    samples = [inspect_sample(number, value) for number, value in enumerate(values)]
    samples += [
        inspect_sample(90, "C", error={"message": "at /home/someone"}),
        inspect_sample(91, "I", limit={"type": "time"}),
        inspect_sample(92, None, limit={"type": "time"}, scores={}),
    ]
    score = only_run(inspect_log(tmp_path / name, samples)).scores["match"]
    np.testing.assert_array_equal(score.values[:8], [1, 0.5, 0, 0, 10, 1, 1, 0.25])
    assert [STATUSES[code] for code in score.statuses[8:]] == ["ungraded", "ungraded", "error", "ok", "timeout"]


def test_a_dictionary_gives_a_metric_for_each_key(tmp_path):
    scores = {"a": {"value": {"style": 0.5, "facts": "C"}}, "b": {"value": {"style": 1}}, "c": {"value": math.nan}}
    run = only_run(inspect_log(tmp_path / "log.eval", [inspect_sample(1, None, scores=scores)]))
    assert {"a.style", "b.style", "facts", "c"} == set(run.scores) - {"latency", "tokens", "cost"}


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_rerun_sample_replaces_the_first(tmp_path):
    path = inspect_log(tmp_path / "log.eval", [inspect_sample(1, "I"), inspect_sample(1, "C")], planned=1)
    assert only_run(path).scores["match"].values.tolist() == [1]


def test_content_is_checked_and_message_ids_are_not(tmp_path):
    scorers = [{"name": "match", "metrics": [{"name": "stderr", "options": {"cluster": "topic"}}]}]
    theirs = [inspect_sample(number, "I", epoch) for number in range(6) for epoch in (1, 2)]
    paths = [
        inspect_log(tmp_path / f"{n}.eval", samples, scorers=scorers) for n, samples in enumerate((SAMPLES, theirs))
    ]
    assert evalpair.compare(*paths).results[["n_units", "n_clusters"]].values.tolist() == [[6, 3]]
    inspect_log(paths[1], [sample | {"target": "other"} for sample in theirs])
    assert evalpair.compare(*paths).checks.code[0] == "content_differs"


def test_models_that_graded_themselves_had_different_judges(tmp_path):
    paths = [
        inspect_log(tmp_path / f"{name}.eval", SAMPLES, model=name, scorers=[{"name": "model_graded_qa"}])
        for name in "ab"
    ]
    assert "judge is a against b" in evalpair.compare(*paths).decisions.summary[0]


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (SAMPLES, {"status": "started"}, "unfinished"),
        (SAMPLES, {"status": "error"}, "unfinished"),
        (SAMPLES, {"status": "cancelled"}, "unfinished"),
        (SAMPLES, {"planned": 20}, "12 samples, and its header counts 20"),
        ([inspect_sample(1, "mostly right")], {}, "sample 1, epoch 1: match is 'mostly right'"),
        ([inspect_sample(1, None, scores={})], {}, "no sample has a score"),
    ],
)
def test_a_partial_or_unreadable_log_is_refused(tmp_path, samples, options, message):
    assert message in refusal(inspect_log(tmp_path / "log.eval", samples, **options))


def test_a_half_copied_log_blocks_whatever_it_may_hold(tmp_path):
    for model in ("big", "small"):
        whole = inspect_log(tmp_path / model / "first.eval", SAMPLES, model=model).read_bytes()
    write(tmp_path / "small" / "2027_sums_abc.eval", whole[:900])
    assert evalpair.compare(tmp_path / "big", tmp_path / "small", margin=0.9).decisions.decision[0] == "not_comparable"
    assert only_run(write(tmp_path / "log.eval.gz", gzip.compress(whole))).dataset == "sums"


def test_half_an_emoji_in_an_output_is_no_error(tmp_path):
    path = inspect_log(tmp_path / "log.json", [inspect_sample(1, "C", output={"completion": "😀 \\ud83d \ud83d"})])
    assert only_run(path).items["output"].to_pylist() == ["😀 \\ud83d \ufffd"]


def test_one_list_among_scores_is_an_error_and_all_lists_are_no_metric(tmp_path):
    def log(first):
        values = [first, [0]]
        samples = [inspect_sample(number, {"acc": 1, "em": value}) for number, value in enumerate(values)]
        return inspect_log(tmp_path / "log.json", samples)

    assert "sample 1, epoch 1: em is '[0]'" in refusal(log(1))
    assert only_run(log([1])).not_compared == {"em": "its values are lists"}
