import json

import pytest
from harness_files import TIME, lm_eval_folder, lm_eval_row
from support import cli, only_run, refusal, write

import evalpair


def rows(n=10, prompt="Q:", **metrics):
    return [
        lm_eval_row(number, prompt=prompt, **{name: of(number) for name, of in metrics.items()}) for number in range(n)
    ]


def samples(folder, task="sums"):
    return folder / f"samples_{task}_{TIME}.jsonl"


def pair(tmp_path, ours, theirs, **overrides):
    for name, tasks in (("big", ours), ("small", theirs)):
        lm_eval_folder(tmp_path / name, tasks if isinstance(tasks, dict) else {"sums": tasks}, model=name, **overrides)
    return tmp_path / "big", tmp_path / "small"


def test_each_filter_is_a_metric(tmp_path):
    both = [
        lm_eval_row(number, kind, em=number < most)
        for kind, most in (("strict", 2), ("loose", 7))
        for number in range(10)
    ]
    results = evalpair.compare(*pair(tmp_path, both, both[::-1])).results
    assert results[["metric", "n_units", "candidate_mean"]].values.tolist() == [
        ["em,strict", 10, 0.2],
        ["em,loose", 10, 0.7],
    ]


def test_unlabelled_filters_follow_the_configs_order(tmp_path):
    lm_eval_folder(
        tmp_path, {"sums": [lm_eval_row(number, kind, em=kind == "b") for kind in "ab" for number in range(4)]}
    )
    old = [
        {key: value for key, value in json.loads(line).items() if key not in ("filter", "metrics")}
        for line in samples(tmp_path).read_text().split("\n")[:-1]
    ]
    write(samples(tmp_path), json.dumps(old, indent=2))
    assert {name: score.values.mean() for name, score in only_run(samples(tmp_path)).scores.items()} == {
        "em,a": 0,
        "em,b": 1,
    }


@pytest.mark.parametrize("name", ["", f"results_{TIME}.json", f"samples_my_task_{TIME}.jsonl"])
def test_a_folder_or_either_file_will_do(tmp_path, name):
    task = {"my_task": rows(acc=lambda number: number % 2)}
    compared = evalpair.compare(
        *(folder / name for folder in pair(tmp_path, task, task)), metric="acc,none", cluster="topic"
    )
    assert compared.results[["candidate", "dataset", "n_clusters"]].values.tolist() == [["small", "my_task", 3]]


def test_a_changed_prompt_is_allowed_and_a_changed_answer_key_is_not(tmp_path):
    ours, theirs = rows(acc=bool), rows(prompt="Think:", acc=bool)
    assert evalpair.compare(*pair(tmp_path, ours, theirs)).checks.code.tolist() == ["prompt_differs"]
    theirs[4]["target_hash"] = "0" * 64
    assert evalpair.compare(*pair(tmp_path, ours, theirs)).checks.query("severity == 'error'").unit_ids[0] == ["4"]


def test_perplexity_does_not_reverse_the_verdict(tmp_path):
    likely, unlikely = rows(40, perplexity=lambda n: -1 - n / 100), rows(40, perplexity=lambda n: -3 - n / 50)
    folders = pair(tmp_path, likely, unlikely, higher_is_better={"sums": {"perplexity": False}})
    assert evalpair.compare(*folders).results[["metric", "verdict"]].values.tolist() == [["log_perplexity", "inferior"]]
    assert "log_perplexity" in cli("compare", *folders, "--metric", "perplexity", "--direction", "lower").stderr


def test_corpus_metrics_are_named_and_never_averaged(tmp_path):
    configs = {"sums": {"metric_list": [{"metric": "median_len", "aggregation": "median"}]}}
    lm_eval_folder(tmp_path, {"sums": rows(acc=bool, f1=lambda n: [1, 0], median_len=float)}, configs=configs)
    run = only_run(samples(tmp_path))
    assert (list(run.scores), list(run.not_compared)) == (["acc"], ["f1", "median_len"])


def test_a_group_selects_its_subtasks_and_a_lost_one_blocks(tmp_path, space):
    space.plan({"name": "acc", "datasets": "all", "pool": "unit", "margin": 0.5})
    tasks = {"a": rows(10, acc=bool), "b": rows(30, acc=bool)}
    pair(space.root / "inbox", tasks, tasks)
    assert [row["n_units"] for row in space.run()["results"]] == [40]
    samples(space.root / "inbox" / "small", "b").unlink()
    assert "no samples file for b" in space.run(exit_code=2)["decisions"][0]["summary"]


def test_timestamped_reruns_are_repeats(space):
    space.plan({"name": "acc", "margin": 0.5})
    pair(space.root / "inbox", rows(acc=lambda n: 1), rows(acc=lambda n: 1))
    lm_eval_folder(space.root / "inbox" / "small", {"sums": rows(acc=lambda n: 0)}, "2027-01-03T10-00-00.5", "small")
    assert [(row["n_units"], row["candidate_mean"]) for row in space.run()["results"]] == [(10, 0.5)]


def test_a_trimmed_or_broken_file_is_refused(tmp_path):
    lm_eval_folder(tmp_path, {"sums": rows(acc=bool)})
    lines = samples(tmp_path).read_text().split("\n")
    assert "7 rows, and the results file counts 10" in refusal(write(samples(tmp_path), "\n".join(lines[:7])))
    lines[3] = lines[3].replace(', "doc"', ',\n"doc"')
    assert "line 4: not valid JSON" in refusal(write(samples(tmp_path), "\n".join(lines)))


def test_samples_wait_for_their_results_file(space):
    lm_eval_folder(space.root / "inbox" / "big", {"sums": rows(acc=bool)}).unlink()
    assert "no results file" in space.run(exit_code=2)["problems"][0]["message"]


def test_the_layout_without_timestamps(tmp_path):
    for folder in pair(tmp_path, rows(acc=bool), rows(acc=bool)):
        samples(folder).rename(folder / f"pretrained__{folder.name},api_key=hunter2,x_sums.jsonl")
        (folder / f"results_{TIME}.json").rename(folder / "results.json")
    printed = cli("compare", tmp_path / "big", tmp_path / "small", "--json").stdout
    assert [row["dataset"] for row in json.loads(printed)["results"]] == ["sums"]
    assert "hunter2" not in printed


@pytest.mark.parametrize(
    ("line", "damaged", "expected"),
    [
        (1, lm_eval_row(0, acc=[0]), "line 2: acc is a number here"),
        (2, lm_eval_row(1, acc=[0]), "line 2: acc is '[0]'"),
        (1, None, "line 1: the record has no doc_id"),
        (3, 7, "line 3: the record has no doc_id"),
    ],
)
def test_one_odd_record_is_an_error_wherever_it_is(tmp_path, line, damaged, expected):
    records = rows(acc=lambda number: 1)
    lm_eval_folder(tmp_path, {"sums": records})
    records[line - 1] = damaged
    assert expected in refusal(write(samples(tmp_path), "\n".join(map(json.dumps, records))))
