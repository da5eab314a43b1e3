"""A study's rows in `results`, `sensitivity` and `null_distributions`."""

from collections.abc import Sequence

import numpy as np

from evalpair import stats
from evalpair.analysis.estimates import Estimate
from evalpair.analysis.movement import GAIN, LOSS, TIE
from evalpair.analysis.study import Study
from evalpair.decide.gates import Gate
from evalpair.decide.verdicts import INCONCLUSIVE, verdict
from evalpair.plan import Plan
from evalpair.tables import Row
from evalpair.verify.metrics import slice_name


def result_row(plan: Plan, study: Study, gates: Sequence[Gate], flags: Sequence[Row]) -> Row:
    pairs, rule, shown = study.pairs, study.rule, study.shown
    is_blocked = any(gate.status == INCONCLUSIVE for gate in gates if gate.kind in ("test", "gain"))
    row = {
        "datasets": pairs.datasets,
        "slice": slice_name(rule),
        "direction": pairs.direction,
        "test": rule.test,
        "margin": rule.margin if isinstance(rule.margin, float) else None,
        "alpha": plan.alpha_per_test,
        "unit": plan.unit,
        "cluster_by": pairs.cluster_by,
        "n_units": 0,
        "seed": plan.seed,
        "statistic": rule.statistic,
        "on_missing": study.treatment,
        "n_missing": pairs.n_missing,
        "verdict": INCONCLUSIVE if is_blocked else _verdict(study),
        "flags": list(dict.fromkeys(flag["flag"] for flag in flags)),
    }
    if shown is None:
        return row
    movement, interval, test = study.movement, shown.interval, shown.test
    if rule.relative_margin:
        row["margin"] = shown.limits[1]
    spread = float(shown.treated.deltas.std(ddof=1)) if shown.sums.n_units > 1 else 0.0
    return row | shown.row() | _mcnemar_table(shown) | {
        "limit_low": shown.limits[0],
        "limit_high": shown.limits[1],
        "n_clusters": shown.sums.n_clusters,
        "ci_method": interval.method,
        "bootstrap_low": interval.bootstrap_low,
        "bootstrap_high": interval.bootstrap_high,
        "p_better": shown.p_better,
        "p_exact": test.exact,
        "p_method": test.method,
        "n_resamples": interval.n_resamples,
        "tie_tolerance": shown.sums.tolerance,
        "null_sd": test.null_sd,
        "effect_size": shown.delta / spread if spread > shown.sums.tolerance else None,
        "wins": movement.count(GAIN),
        "ties": movement.count(TIE),
        "losses": movement.count(LOSS),
        "unseen_share": stats.unseen_share(shown.sums.n_clusters, shown.alpha),
        "measurably_worse": shown.turned[1] < 0,
    }  # fmt: skip


def _verdict(study: Study) -> str:
    if study.shown is None:
        return "monitored"
    found = {verdict(estimate) for name in study.deciding if (estimate := study.estimates[name])}
    # Like a pass, the stronger claim must hold under every treatment that decides.
    return "non_inferior" if found == {"superior", "non_inferior"} else verdict(study.shown)


def adjust_monitors(results: Sequence[Row]) -> None:
    monitors = [row for row in results if row["test"] == "monitor" and "p_value" in row]
    if monitors:
        for row, adjusted in zip(monitors, stats.holm([row["p_value"] for row in monitors]).tolist(), strict=True):
            row["p_adjusted"] = adjusted


def sensitivity_rows(study: Study) -> list[Row]:
    sides = {"baseline": study.pairs.baseline, "candidate": study.pairs.candidate}
    counts = {f"{name}_{status}": size for name, side in sides.items() for status, size in side.rows_by_status.items()}
    return [
        {"treatment": treatment, "decides": treatment in study.deciding}
        | counts
        | (estimate.row() | {"verdict": verdict(estimate)} if estimate else {})
        for treatment, estimate in study.estimates.items()
    ]


def null_rows(estimate: Estimate) -> list[Row]:
    edges, mass = estimate.test.null_edges.tolist(), estimate.test.null_mass.tolist()
    bins = zip(edges[:-1], edges[1:], mass, strict=True)
    return [{"bin_low": low, "bin_high": high, "probability": share} for low, high, share in bins]


def _mcnemar_table(estimate: Estimate) -> Row:
    """Only where every unit is a plain pass or fail; means of repeats fit no such table."""
    ours, theirs = estimate.treated.baseline, estimate.treated.candidate
    if not estimate.treated.pairs.pass_fail or np.any(ours % 1) or np.any(theirs % 1):
        return {}
    counts = np.bincount((ours + 2 * theirs).astype(np.intp), minlength=4).tolist()
    names = ("both_fail", "only_baseline_passes", "only_candidate_passes", "both_pass")
    return dict(zip(names, counts[:: estimate.treated.pairs.sign], strict=True))
