"""Hiding a credential must never make two things one."""

import pytest
from harness_files import inspect_log, inspect_sample
from support import frame, only_run, outcomes, write

from evalpair.readers.credentials import masked

KEYS = ["hf_" + "aB3dE5gH7j" * 3 + letter * 4 for letter in "xy"]


@pytest.mark.parametrize("names", [["hf_commonsense_qa_validation", "hf_truthful_qa_validation"], KEYS])
def test_files_whose_names_look_like_keys_stay_apart(space, names):
    space.plan({"margin": 0.05, "datasets": "hf_*"})
    for name, losses in zip(names, (140, 0), strict=True):
        for model, scores in zip(("big", "small"), outcomes(losses=losses), strict=True):
            space.put(model, scores, f"{name}.csv")
    assert space.decide()["decision"] == "fail"
    runs = space.sql("FROM current_runs")
    assert len({run["dataset"] for run in runs}) == 2
    assert not any(key in str([run["source"] for run in runs]) for key in KEYS)


@pytest.mark.parametrize("labels", [["sk-SK-customer-support-01", "sk-SK-customer-support-02"], KEYS])
def test_labels_that_look_like_keys_stay_apart(tmp_path, labels):
    run = only_run(write(tmp_path / "qa.csv", frame([1, 0, 1, 1], cluster=[*labels, None, labels[0]])))
    first, second, blank, first_again = run.attributes["cluster"].to_pylist()
    assert first == first_again != second
    assert blank is None


def test_ordinary_names_are_shown_and_keys_are_not():
    assert masked("hf_commonsense_qa_validation sk-SK-customer-support-01").count("*") == 0
    for key in (*KEYS, "sk-" + "Ab1" * 16, "sk-proj-" + "Ab1_x-" * 20):
        assert masked(f"runs/{key}.csv").startswith("runs/***")
        assert key[-10:] not in masked(key)


def test_two_judges_on_one_host_stay_apart(tmp_path):
    def judge(name):
        scorers = [{"name": "model_graded_qa", "options": {"model": f"https://llm.example/{name}"}}]
        inspect_log(tmp_path / f"{name}.eval", [inspect_sample(1, "C")], scorers=scorers)
        return only_run(tmp_path / f"{name}.eval").settings["judge"]

    assert judge("harsh") != judge("lenient")
