"""The one schema behind Parquet, SQL, JSON and pandas: each view's columns, types and meaning."""

from dataclasses import dataclass

Columns = dict[str, tuple[str, str]]

# A status is stored as its position here, so the order is part of the store's format.
STATUSES = ("ok", "ungraded", "error", "timeout")


@dataclass(frozen=True)
class View:
    row: str
    own_columns: Columns
    shared_columns: Columns

    @property
    def columns(self) -> Columns:
        return self.shared_columns | self.own_columns


def _columns(lines: str) -> Columns:
    fields = [line.split(maxsplit=2) for line in lines.strip().splitlines()]
    return {name: (kind, meaning) for names, kind, meaning in fields for name in names.split(",")}


COMPARISON = _columns("""
    comparison_id text Identifies the comparison.
    plan text The plan's name.
    baseline,candidate text The two models.
""")
RESULT = COMPARISON | _columns("""
    result_id int Numbers a comparison's results; with `comparison_id`, joins to `results`.
    dataset text The dataset or pool. In rows about one unit, that unit's dataset.
    metric text The metric, as the plan spells it.
""")
_ESTIMATE = """
    n_units int Paired units. Repeats never add to it.
    baseline_mean,candidate_mean float The two means.
    delta float Candidate minus baseline, whichever direction is better.
    ci_low,ci_high float The interval for `delta`, each end at `alpha`. Null where there is none.
    p_value float Two-sided sign-flip p for no difference.
"""
_UNIT = """
    unit_id text The unit.
    cluster text Its cluster.
    baseline_value,candidate_value float Means over repeats, under the missing-result treatment shown.
    delta float Candidate minus baseline. Null for a dropped pair.
    change text `loss`, `gain` or `tie` by the metric's direction, or `dropped`.
    baseline_status,candidate_status text The gravest status among the unit's repeats.
"""
_SHARE = "share_of_change float This row's share of the result's `delta`. Can be negative or above 1."

COMPARISON_VIEWS = {
    "decisions": View("comparison", _columns("""
        decision text `pass`, `fail`, `inconclusive` or `not_comparable`.
        summary text The conclusion in plain words.
        next_step text What to do about it.
        blocking_gates texts Gates that didn't pass.
        look int Which look at this candidate this is. Null if verification failed.
        preregistered bool The rule was stored before any result from these runs. Null outside a workspace.
        post_hoc text The plan's reason for giving up control of the error rate.
        versions_tried int Candidates judged under this plan or rule so far.
        created_at time When it was judged.
        plan_hash text The plan, in `plans`.
        rule_hash text The part of the plan that decides a pass.
        baseline_run_ids,candidate_run_ids texts The runs compared.
        left_out json For each model: files that couldn't be read, and datasets that no rule covers.
        software_version text The evalpair version.
        previous_id text The comparison that `is_new` in the queue refers to.
        inputs_hash text The plan and runs together; unchanged inputs aren't judged again.
        gates_hash text Which gates there were; a pass stands only for those.
        evidence_hash text The scores that the gates saw; a new value is a new look.
        baseline_contents,candidate_contents texts Recognise these runs under any label. Empty without results.
        plans_in_force texts Hashes of the workspace's plans at the time; a rule not among them came later.
        stopped bool A stop rule was broken.
    """), COMPARISON),
    "gates": View("gate", _columns("""
        gate text The gate's name.
        kind text `test`, `gain`, `floor`, `ceiling` or `stop_rule`.
        status text `pass`, `fail`, `inconclusive` or `not_comparable`.
        estimate,ci_low,ci_high float The delta, the candidate's own mean, or the count, and its bounds.
        limit_low,limit_high float What the bounds must stay above and below.
        message text Why the gate has that status.
    """), RESULT),
    "results": View("dataset and metric", _columns(f"""
        datasets texts The datasets in the row.
        slice text The slice that the plan restricts it to.
        direction text `higher` or `lower` is better.
        test text `non_inferiority`, `superiority`, `equivalence` or `monitor`.
        margin float In the metric's units. For a relative margin, its share of the baseline's mean.
        limit_low,limit_high float What the interval must stay above and below to pass.
        alpha float One-sided, after the split over candidates and looks.
        unit text What a unit is called.
        cluster_by text The attribute that makes clusters.
        n_clusters int Independent groups; equals `n_units` without clusters.
        {_ESTIMATE.strip()}
        ci_method text Which bound decided.
        bootstrap_low,bootstrap_high float The plain percentile interval. It never decides.
        p_better float One-sided p that the candidate is better.
        p_adjusted float Holm-adjusted over the monitored metrics.
        p_exact bool The p is exact, not sampled.
        p_method text How the p was found.
        n_resamples int Draws for the bootstrap; a small alpha raises the plan's number.
        seed int The plan's seed.
        tie_tolerance float Differences this small count as ties, and ties count as hits.
        null_sd float Spread of `delta` under sign flips.
        effect_size float Mean over standard deviation of the unit deltas.
        wins,ties,losses int Units by the metric's direction.
        both_pass,only_baseline_passes,only_candidate_passes,both_fail int McNemar's table, for pass/fail.
        on_missing text The missing-result treatment shown.
        n_missing int Units with a missing result on either side.
        unseen_share float How common a kind of cluster could be and still be absent from this sample.
        verdict text What the interval shows; see the table of verdicts in the plan reference.
        measurably_worse bool The whole interval is on the worse side of zero.
        flags texts Codes of this result's rows in `flags`.
    """), RESULT),
    "checks": View("verification finding", _columns("""
        dataset text The dataset, if it concerns one.
        code text The kind of finding.
        severity text `error` makes the comparison `not_comparable`; `warning` and `info` don't.
        message text The finding and its fix.
        unit_ids texts Every unit that it concerns.
    """), COMPARISON),
    "flags": View("reason to look twice", _columns("""
        flag text The kind of flag.
        message text What was seen.
        next_step text What to open or change.
        unit_ids texts Units to open.
    """), RESULT),
    "sensitivity": View("result and missing-result treatment", _columns(f"""
        treatment text `fail`, `drop` or `worst_case`.
        decides bool A pass must hold under this treatment.
        {_ESTIMATE.strip()}
        verdict text Null where the treatment needs a range that wasn't declared.
        baseline_ok,baseline_error,baseline_timeout,baseline_ungraded int The baseline's rows by status.
        candidate_ok,candidate_error,candidate_timeout,candidate_ungraded int The candidate's rows by status.
    """), RESULT),
    "costs": View("dataset and measure of cost or latency", _columns("""
        dataset text The dataset.
        measure text `cost_per_success`, `cost_mean`, `latency_mean`, `latency_median` or `latency_p95`.
        success_metric text The metric that counts successes.
        n_units int Units with a known value on both sides.
        baseline_unknown,candidate_unknown int Units left out because that side's value is unknown.
        baseline_value,candidate_value float The measure. Failed attempts count.
        delta,ci_low,ci_high float Its change, with a paired cluster interval.
        relative_change,relative_low,relative_high float The same, as a share of the baseline's value.
    """), COMPARISON),
    "slices": View("result and attribute value", _columns(f"""
        attribute,value text The slice.
        {_ESTIMATE.strip()}
        p_adjusted float Holm-adjusted over the result's slices.
        contribution float This row's part of the result's `delta`, in the metric's units.
        {_SHARE}
        against_the_mean bool The slice got worse while the whole improved, or measurably worse while the whole didn't.
    """), RESULT),
    "clusters": View("result and cluster, for the 100 that moved most", _columns(f"""
        cluster text The cluster.
        n_units int Its units.
        delta float Its mean delta.
        contribution float This row's part of the result's `delta`, in the metric's units.
        {_SHARE}
    """), RESULT),
    "inspection_queue": View("unit to open", _columns(f"""
        rank int 1 has the largest absolute delta of its result.
        reason text `loss`, `gain`, `severe_failure`, `new_` and a status, `cluster_loss` or `cluster_gain`.
        {_UNIT.strip()}
        {_SHARE}
        slices texts Its slices, such as `topic=billing`.
        consistent bool Every repeat of one side beats every repeat of the other.
        is_new bool The previous candidate under this plan didn't move this way here. Null for the first.
        input,baseline_output,candidate_output text Excerpts, from the repeat that shows the move best.
    """), RESULT),
    "deltas": View("result and paired unit", _columns(_UNIT), RESULT),
    "null_distributions": View("bin of `delta` under sign flips", _columns("""
        bin_low,bin_high float The bin.
        probability float Its share of the null distribution.
    """), RESULT),
    "delta_distributions": View("bin of unit deltas", _columns("""
        bin_low,bin_high float The bin.
        n_units int Units in it.
    """), RESULT),
}  # fmt: skip

WORKSPACE_VIEWS = {
    "runs": View("run, superseded ones too", _columns("""
        run_id text Identifies the model, dataset and content.
        model,dataset text Whose results, on what.
        fingerprint text Hash of the content.
        source,format text The file that it first came from.
        settings json What the run was made with.
        n_units,n_rows int Its size.
        metrics,attributes texts Its columns.
        directions json Which way is better, where the harness says.
        not_compared json Metrics that have no per-item scores, and why.
        groups texts Harness groups that hold the dataset.
        created_at time When it was ingested.
    """), {}),
    "sources": View("reading of a file; the latest for a path is in force", _columns("""
        source text The file's path.
        folder_model text The model that it was filed under.
        stamp text Its size, times and reading options. An unchanged file isn't read again.
        run_ids texts The runs that it gave.
        unreadable json What couldn't be read, and why.
        created_at time When it was read.
    """), {}),
    "releases": View("released model", _columns("""
        model text The model.
        created_at time When its release was first recorded.
    """), {}),
    "signatures": View("`evalpair sign`; the latest for a comparison is in force", _columns("""
        decision text What the statistics said.
        action text `adopted` or `declined`.
        signed_by,reason text Who, and why.
        created_at time When.
    """), COMPARISON),
    "plans": View("version of a plan", _columns("""
        plan_hash,rule_hash text The whole plan, and the part that decides a pass.
        plan text Its name.
        definition json The plan itself.
        created_at time When it was first seen.
    """), {}),
}  # fmt: skip

# Small, and needed whole by every run, so the store keeps them gathered in one index.
LEDGER_VIEWS = ("decisions", *WORKSPACE_VIEWS)
STORED_VIEWS = COMPARISON_VIEWS | WORKSPACE_VIEWS

_RUN = _columns("""
    run_id,model,dataset text The run.
    unit_id,repeat,cluster text The row.
""")
DERIVED_VIEWS = {
    "latest_decisions": View("plan and candidate; the columns are those of `decisions`", {}, {}),
    "current_runs": View("run that is in force; the columns are those of `runs`", {}, {}),
    "scores": View("unit, repeat and metric", _columns("""
        metric text The metric.
        value float Null where there is no score.
        status text `ok`, `error`, `timeout` or `ungraded`.
    """), _RUN),
    "items": View("unit and repeat", _columns("""
        fingerprint,input_hash,prompt_hash text What pairing checks.
        input,output text Excerpts, where known.
        attributes map The columns that aren't scores, by name.
    """), _RUN),
}  # fmt: skip
