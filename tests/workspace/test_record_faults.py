"""Ordinary mistakes gain no pass, and honest repairs lose none."""

import re

import numpy as np
import pytest
from support import frame, outcomes

BASELINE, UNCLEAR = outcomes(losses=40, gains=25)
GOOD, BETTER = outcomes(losses=2, gains=30)[1], outcomes(gains=35, seed=1)[1]


@pytest.fixture(autouse=True)
def no_pages(monkeypatch):
    monkeypatch.setattr("evalpair.pipeline.reports.render", lambda dossiers, format: "")
    monkeypatch.setattr("evalpair.report.pages.index_page", lambda overview: "")


@pytest.fixture
def judge(space):
    space.plan()
    space.put("big", BASELINE)

    def judge_run(table, model="small"):
        space.put(model, table)
        return space.decide()

    return judge_run


def with_outage(scores, **columns):
    failed = np.arange(len(scores)) < 80
    return frame(np.where(failed, np.nan, scores), status=np.where(failed, "error", "ok"), **columns)


def void_as_advised(space, decision):
    comparison_ids = re.search(r"`evalpair void (.+?) --reason", decision["next_step"])[1].split()
    assert space.cli("void", *comparison_ids, "--reason", "Mis-filed").exit_code == 0


def test_dropping_a_broken_stop_rule_does_not_keep_an_earlier_pass(space, judge):
    space.plan(stop_rules=[{"column": "leak"}])
    assert judge(frame(GOOD, leak=0))["decision"] == "pass"
    assert judge(frame(BETTER[:200], leak=1))["decision"] == "not_comparable"
    space.plan()
    assert "rule_changed" in judge(frame(BETTER, leak=1))["blocked_by"]


def test_an_outage_in_a_rerun_does_not_cost_a_pass(judge):
    assert judge(GOOD)["decision"] == "pass"
    assert "spends no look" in judge(with_outage(BETTER))["next_step"]
    assert judge(BETTER)["decision"] == "pass"


def test_restoring_the_rule_restores_a_kept_pass(space, judge):
    judge(GOOD)
    assert judge(outcomes(losses=4, gains=4)[1])["decision"] == "pass"
    space.plan({"margin": 0.001})
    assert space.decide()["decision"] == "inconclusive"
    space.plan()
    assert space.decide()["decision"] == "pass"


def test_no_further_look_is_promised_under_an_edited_rule(space, judge):
    space.plan(looks=2)
    first = judge(outcomes(losses=4, gains=4)[1])
    space.plan({"margin": 0.001}, looks=2)
    step = space.decide()["next_step"]
    assert "will be look" not in step
    assert f"Restore the plan's earlier rule (version {first['plan_hash']}" in step


def test_reading_the_same_runs_under_another_rule_spends_no_look(space, judge):
    judge(with_outage(GOOD))
    space.plan(exclude={"ids": ["q399"], "reason": "Ambiguous"})
    assert space.decide()["look"] == 1
    space.plan()
    space.decide()
    assert judge(GOOD)["decision"] == "pass"


def test_gaps_of_a_run_that_was_brought_back_can_be_filled(space, judge):
    judge(with_outage(GOOD))
    judge(UNCLEAR)
    judge(with_outage(GOOD))
    filled = judge(GOOD)
    assert (filled["look"], filled["blocked_by"]) == (1, ["evidence_withdrawn"])
    void_as_advised(space, filled)
    assert space.decide()["decision"] == "pass"


def test_voiding_as_advised_leaves_the_right_run_to_be_judged(space, judge):
    space.plan(stop_rules=[{"column": "leak"}])
    judge(with_outage(GOOD, leak=[1] + [0] * 399))
    void_as_advised(space, judge(frame(GOOD, leak=0)))
    assert space.decide()["decision"] == "pass"


def test_a_void_frees_a_run_that_was_first_filed_under_another_model(space, judge):
    judge(UNCLEAR, "small-1")
    judge(GOOD, "small-1")
    void_as_advised(space, judge(GOOD, "small-2"))
    assert {row["candidate"]: row["decision"] for row in space.run()["decisions"]}["small-2"] == "pass"
    assert space.run()["decisions"] == []
