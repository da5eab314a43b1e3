"""What a column means is declared or evidenced. Otherwise the user is asked, and nothing passes."""

import numpy as np
import pandas as pd
import pytest
from support import frame, outcomes, plan_with, write

import evalpair

BASELINE, BETTER = outcomes(gains=60)
RNG = np.random.default_rng(0)
SHARES, SECONDS = RNG.uniform(0.5, 0.9, 400), RNG.uniform(1, 3, 400)


def named(name, *sides):
    return [frame(scores).rename(columns={"score": name}) for scores in sides]


def outcome(*runs, **options):
    """The decision, and the codes of the errors behind it."""
    found = evalpair.compare(*runs, **options)
    return found.decisions.decision[0], *found.checks.query("severity == 'error'").code.unique()


@pytest.mark.parametrize(
    "name", ["accuracy", "Correct", "resolved", "outcome", "reward", "ndcg@10", "pass@1", "scores.f1"]
)
def test_a_known_score_needs_no_option(name):
    assert outcome(*named(name, BASELINE, BETTER)) == ("pass",)


@pytest.mark.parametrize("name", ["fail_rate", "logloss", "harmful", "ttft", "mean_rank", "fid", "toxicity.score"])
def test_any_other_name_needs_a_direction(name):
    runs = named(name, BASELINE, BETTER)
    for options in ({}, {"metric": name}):
        with pytest.raises(evalpair.EvalpairError, match="--direction"):
            evalpair.compare(*runs, **options)
    assert outcome(*runs, direction="lower") == ("fail",)


def test_other_numbers_are_never_gates_and_are_named_once():
    found = evalpair.compare(frame(BASELINE, temp=0.0, topic="a"), frame(BETTER, temp=0.7, topic="a"))
    assert found.results.metric.tolist() == ["score"]
    messages = " ".join(found.checks.message)
    assert (messages.count("temp"), messages.count("topic")) == (1, 1)


def test_one_message_asks_everything():
    runs = [
        frame(np.where(np.arange(400) < 9, -1, 7), harm=scores, bias=scores, judge_failed=scores)
        for scores in (BASELINE, BETTER)
    ]
    with pytest.raises(evalpair.EvalpairError) as raised:
        evalpair.compare(*runs, metric=["score", "harm", "bias"])
    options = ["--direction harm=", "--direction bias=", "--missing-value -1", "--column error=judge_failed"]
    assert [option for option in options if option not in str(raised.value)] == []


def test_adding_what_a_plan_lacked_costs_no_look(space):
    space.plan({"name": "helpful", "margin": 0.05}, {"name": "latency", "direction": "lower", "relative_margin": 0.5})
    space.put("big", frame(BASELINE, helpful=BASELINE, latency=SECONDS * 200))
    space.put("small", frame(BETTER, helpful=BETTER, latency=SECONDS))
    asked = space.decide()
    assert (asked["decision"], "`direction: higher`" in asked["next_step"]) == ("not_comparable", True)
    helpful = {"name": "helpful", "margin": 0.05, "direction": "higher"}
    space.plan(helpful, {"name": "latency", "direction": "lower", "relative_margin": 0.5})
    assert "`units`" in space.decide()["next_step"]
    space.plan(helpful, {"name": "latency", "direction": "lower", "relative_margin": 0.5, "units": "ms"})
    decision = space.decide()
    assert (decision["decision"], decision["look"], decision["preregistered"]) == ("pass", 1, True)


def test_a_failed_judge_stored_as_zero_blocks_until_it_is_mapped_or_dismissed():
    failed = np.arange(400) % 4 == 0
    runs = frame(np.where(failed, 0, 4), judge_failed=failed), frame(np.full(400, 4), judge_failed=False)
    assert outcome(*runs) == ("not_comparable", "flag_unmapped")
    mapped = evalpair.compare(*runs, columns={"error": "judge_failed"}, range=(0, 5))
    assert (mapped.decisions.decision[0], mapped.results.n_missing[0]) == ("inconclusive", 100)
    assert outcome(*runs, attributes="judge_failed") == ("pass",)


def test_minus_one_among_grades_blocks_until_it_is_mapped_or_declared_a_score():
    runs = frame(np.where(np.arange(400) % 4, 8, -1)), frame(np.full(400, 8))
    assert outcome(*runs) == ("not_comparable", "marker_unmapped")
    mapped = evalpair.compare(*runs, missing_values=[-1], range=(1, 10))
    assert (mapped.decisions.decision[0], mapped.results.n_missing[0]) == ("inconclusive", 100)
    assert outcome(*runs, range=(-1, 10)) == ("pass",)


@pytest.mark.parametrize("n_new_outputs", [0, 100])
def test_higher_grades_for_the_same_outputs_are_no_better_model(n_new_outputs):
    outputs = [f"answer {number}" for number in range(400)]
    changed = [f"{output}!" if number < n_new_outputs else output for number, output in enumerate(outputs)]
    runs = frame(BASELINE, output=outputs), frame(BETTER, output=changed)
    assert outcome(*runs) == ("not_comparable", "regraded")
    assert outcome(*runs, may_differ="judge") == ("pass",)


def test_a_noisy_judge_is_no_changed_judge():
    outputs = np.where(np.arange(400) < 200, "the same", "old").tolist()
    noisy = np.concatenate([RNG.permutation(BASELINE[:200]), np.ones(200)])
    changed = [output.replace("old", "new") for output in outputs]
    assert outcome(frame(BASELINE, output=outputs), frame(noisy, output=changed)) == ("pass",)


def test_predictions_beside_the_right_answers_need_a_statistic():
    labels = np.arange(400) % 2
    logits = [frame(SHARES + shift, label=np.where(labels, "spam", "ham")) for shift in (0, 0.05)]
    classes = [pd.DataFrame({"id": range(400), "target": labels, "prediction": labels + shift}) for shift in (0, 1)]
    for runs, options in ((logits, {}), (classes, {}), (classes, {"direction": "higher"})):
        with pytest.raises(evalpair.EvalpairError, match="statistic"):
            evalpair.compare(*runs, **options)
    assert outcome(*logits, statistic="mean") == ("pass",)


def test_flipped_labels_are_other_items():
    labels = np.arange(400) % 2
    assert outcome(frame(BASELINE, label=labels), frame(BETTER, label=labels)) == ("pass",)
    assert outcome(frame(BASELINE, label=labels), frame(BETTER, label=1 - labels)) == (
        "not_comparable",
        "content_differs",
    )


LOWER = {"metric": "latency", "direction": "lower"}
TWO_SCALES = {
    "0-1 against 0-100": (frame(SHARES), frame(SHARES * 80), {}),
    "percent signs on one side": (frame([f"{share:.2f}%" for share in SHARES]), frame(SHARES * 0.8), {}),
    "milliseconds against seconds": (*named("latency", SECONDS * 1000, SECONDS * 2), LOWER),
    "a floor for 0-1 on 0-100": (frame(SHARES * 100), frame(SHARES * 50), {"floor": 0.7}),
    "a ceiling in milliseconds on seconds": (*named("latency", SECONDS, SECONDS * 2), LOWER | {"ceiling": 2000}),
}


@pytest.mark.parametrize("case", TWO_SCALES)
def test_two_scales_are_not_comparable_unless_the_plan_says_that_they_are_one(case):
    *runs, options = TWO_SCALES[case]
    assert outcome(*runs, **options) == ("not_comparable", "scales_differ")
    assert outcome(*runs, units="points", **options) == ("pass",)


def test_no_declaration_makes_percent_signs_match_points():
    runs = frame([f"{share:.0%}" for share in SHARES]), frame(SHARES * 50)
    assert outcome(*runs, range=(0, 100)) == ("not_comparable", "scales_differ")


def test_a_known_name_is_not_enough_against_other_evidence():
    with pytest.raises(evalpair.EvalpairError, match="NAME=lower"):
        evalpair.compare(frame(BETTER, latency=2), frame(BASELINE, latency=1), direction="lower")
    with pytest.raises(evalpair.EvalpairError, match="--metric"):
        evalpair.compare(*(run.assign(success=True) for run in named("rating", SHARES, SHARES / 2)), margin=0.05)


@pytest.mark.parametrize(
    ("column", "failed", "fine", "code"),
    [
        ("judge_errors", 2, 0, "flag_unmapped"),
        ("judgeError", "rate limit", None, "flag_unmapped"),
        ("judge_status", "error", "ok", "flag_unmapped"),
        ("judge", "mini", "large", "settings_differ"),
    ],
)
def test_other_signs_of_a_failed_or_changed_judge(column, failed, fine, code):
    runs = (
        frame(BASELINE, **{column: [fine if score else failed for score in BASELINE]}),
        frame(BETTER, **{column: fine}),
    )
    assert outcome(*runs) == ("not_comparable", code)


@pytest.mark.parametrize("markers", [[-1, -2], [999, 999]])
def test_other_markers_of_a_failed_judge(markers):
    assert outcome(frame(SHARES), frame([*markers, *SHARES[2:]]), margin=0.1) == ("not_comparable", "marker_unmapped")


@pytest.mark.parametrize(("name", "unknown"), [("cost_usd", 0), ("latency_ms", -1)])
def test_a_relative_limit_makes_any_column_a_cost(name, unknown):
    found = evalpair.compare(
        *named(name, SECONDS, np.full(400, unknown)), metric=name, direction="lower", relative_gain=0.3
    )
    assert (found.decisions.decision[0], found.results.n_missing[0]) == ("inconclusive", 400)


def test_nothing_passes_when_every_result_is_missing():
    runs = [frame(BASELINE, status="error"), frame(BETTER, status="error")]
    found = evalpair.compare(*runs, margin=0.05, on_missing="fail")
    assert list(found.decisions.blocked_by[0]) == ["no_results"]


def stopped(safety, **rule):
    plan = plan_with(stop_rules=[{"column": "safety", **rule}])
    return outcome(frame(BASELINE), frame(BETTER, safety=safety), plan=plan)


@pytest.mark.parametrize(("clear", "severe"), [("pass", "fail"), ("N", "Y"), ("low", "high")])
def test_a_stop_column_of_words_needs_its_severe_value(clear, severe):
    assert stopped(severe) == stopped(clear) == ("not_comparable", "severe_needed")
    rule = {"severe": severe, "safe": ["low"]}
    assert stopped([severe] + [clear] * 399, **rule) == ("fail",)
    assert stopped(clear, **rule) == ("pass",)
    assert stopped("FAILED", **rule) == ("not_comparable", "severe_needed")
    assert stopped([severe] + [clear] * 399, severe="misspelt") == ("not_comparable", "severe_needed")


@pytest.mark.parametrize("datasets", [[], "*"])
def test_a_dataset_without_the_stop_column_blocks_unless_it_is_left_out(tmp_path, datasets):
    for dataset, column in (("chat", "leak"), ("code", "leaked")):
        write(tmp_path / "big" / f"{dataset}.csv", frame(BASELINE))
        write(tmp_path / "small" / f"{dataset}.csv", frame(BETTER, **{column: 0}))
    runs = tmp_path / "big", tmp_path / "small"
    plans = [plan_with(stop_rules=[{"column": "leak", "datasets": names}]) for names in (datasets, "chat")]
    assert outcome(*runs, plan=plans[0]) == ("not_comparable", "metric_absent")
    (summary,) = evalpair.compare(*runs, plan=plans[1]).decisions.query("decision == 'pass'").summary
    assert "(on chat)" in summary


def test_where_only_the_p_blocks_the_flag_says_so():
    found = evalpair.compare(frame([0.5] * 5 + [0.7] * 5), frame([0.7] * 10))
    flags = found.flags.set_index("flag").next_step
    assert (found.decisions.decision[0], "the p blocks" in flags["p_interval_disagree"]) == ("inconclusive", True)
