"""What each metric's rows mean, as shown by the total that lm-evaluation-harness reported for them."""

import math
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from evalpair.phrases import count, listing
from evalpair.readers.harnesses.lm_eval_corpus import CORPUS_METRICS, NotReproducedError, reproduced
from evalpair.readers.harnesses.lm_eval_results import Task
from evalpair.readers.harnesses.lm_eval_rows import FilterRows
from evalpair.readers.harnesses.lm_eval_ruler import MARKER, rows_of_length
from evalpair.readers.harnesses.lm_eval_samples import Samples
from evalpair.readers.reconcile import ReportedTotal
from evalpair.run import PER, STATISTIC, TRUTH_OF, Floats

_PROPORTIONS = ("acc", "acc_norm", "acc_bytes", "acc_mutual_info", "exact_match")
_SINGLE_PRECISION = 1e-4  # how far, relative to its size, a long sum of float32 values can drift


@dataclass
class Metrics:
    values: dict[str, Floats] = field(default_factory=dict)
    directions: dict[str, str] = field(default_factory=dict)
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    totals: list[ReportedTotal] = field(default_factory=list)
    unjudgeable: dict[str, str] = field(default_factory=dict)
    lengths: dict[str, str] = field(default_factory=dict)  # a metric that applies to one context length -> that length
    notes: list[str] = field(default_factory=list)
    # These hold what corpus metrics need besides their scores.
    attributes: dict[str, pa.Array] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)


def read_metrics(samples: Samples, rows: FilterRows, task: Task) -> Metrics:
    found, unreported, unused = Metrics(), [], []
    for metric, column in samples.values.items():
        for kind, kept in rows.kept.items():
            name = metric if kind == "none" else f"{metric},{kind}"
            if task.reported and (metric, kind) not in task.reported:
                if column is not None and not np.isnan(column[kept]).all():
                    unreported.append(name)
                continue
            if column is None and metric in CORPUS_METRICS:
                _add_corpus_metric(found, name, metric, kind, samples, rows, task)
                continue
            if reason := _why_no_mean(metric, None if column is None else column[kept], task):
                found.unjudgeable[name] = reason
                continue
            assert column is not None
            if (applies := rows_of_length(samples, metric, column)) is not None:
                if not applies.any():
                    unused.append(name)
                    continue
                column, found.lengths[name] = np.where(applies, column, np.nan), metric
            total = task.reported.get((metric, kind))
            rounding = _SINGLE_PRECISION * abs(total) if total and metric in samples.written_as_text else 0.0
            reported = None if total is None else ReportedTotal(name, total, rounding)
            _add(found, name, metric, column[kept], column[rows.written[kind]], reported, task)
    if unreported:
        found.notes.append(f"The results file has no total for {_all(unreported)}, so those scores are left out.")
    if unused:
        found.notes.append(f"No document has a context length of {_all(unused)}, so those scores are left out.")
    if not task.reported:
        found.notes.append("No results file gives this task's totals, so its row count and means are unchecked.")
    return found


def _add_corpus_metric(
    found: Metrics, name: str, metric: str, kind: str, samples: Samples, rows: FilterRows, task: Task
) -> None:
    known, cells, total = CORPUS_METRICS[metric], samples.cells.get(metric), task.reported.get((metric, kind))
    try:
        columns = reproduced(known, cells, rows.kept[kind], rows.written[kind], total, task.aggregations.get(metric))
    except NotReproducedError as reason:
        found.unjudgeable[name] = str(reason)
        return
    found.values[name], found.settings[STATISTIC + name] = columns.scores, known.statistic
    if columns.per is not None:
        found.values[PER + name] = columns.per
    if columns.kind:
        found.units[name] = columns.kind
        found.attributes[TRUTH_OF + name], found.attributes[name] = columns.labels
    if (higher := task.higher_is_better.get(metric)) is not None:
        found.directions[name] = "higher" if higher else "lower"


def _why_no_mean(metric: str, values: Floats | None, task: Task) -> str | None:
    if metric == "bypass":
        return "the harness was told not to score the outputs (bypass, or --predict_only)"
    if values is None:
        return "its rows aren't single numbers, and the harness computes it over the whole task"
    if task.aggregations.get(metric) == "median":
        return "the harness reports its median, which is no mean of rows"
    if np.isnan(values).all() and task.aggregations.get(metric, "mean") not in ("mean", "nanmean"):
        return "no row has a value for it"
    return None


def _add(
    found: Metrics, name: str, metric: str, values: Floats, written: Floats, total: ReportedTotal | None, task: Task
) -> None:
    """`written` also has the rows that padded the run, which the harness's total may include."""
    aggregation = task.aggregations.get(metric, "mean")
    if total is None:
        if metric == "perplexity":
            found.unjudgeable[name] = "only the results file shows whether its rows are log-likelihoods; copy that too"
            return
    elif "perplexity" in (metric, aggregation) and _is_exp_of_negated_mean(total, values, written):
        # The rows hold log-likelihoods, for which the recorded direction is the wrong way round.
        found.values[f"log_{name}"], found.directions[f"log_{name}"] = -values, "lower"
        found.notes.append(f"The metric {name} is no mean of rows, so its logarithm, log_{name}, is compared.")
        return
    elif math.isnan(total.value):
        if aggregation not in ("mean", "nanmean") or not np.isnan(values).any():  # one NaN makes a plain mean NaN
            found.unjudgeable[name] = "the harness reports no number for it"
            return
    elif np.isnan(values).all():
        found.unjudgeable[name] = f"the harness reports {total.value:.6g}, and no row has a value for it"
        return
    else:
        if _leaves_out_markers(total, written):
            values, written = (np.where(one == MARKER, np.nan, one) for one in (values, written))
        if len(written) == len(values) or not _is_mean(total, written):
            found.totals.append(total)
        n_missing = int(np.isnan(values).sum())
        if n_missing and name not in found.lengths and _is_mean(total, written):
            found.notes.append(
                f"The harness's {name} of {total.value:.3g} leaves out {count(n_missing, 'row')} without a score. "
                "Here each is a missing result."
            )
    found.values[name] = values
    if (higher := task.higher_is_better.get(metric)) is not None:
        found.directions[name] = "higher" if higher else "lower"
    if metric in _PROPORTIONS and not np.any((values < 0) | (values > 1)):
        found.ranges[name] = (0, 1)


def _is_exp_of_negated_mean(total: ReportedTotal, *readings: Floats) -> bool:
    return total.value > 0 and any(
        math.isclose(-values.mean(), math.log(total.value), abs_tol=1e-6 + total.rounding / total.value)
        for values in readings
    )


def _leaves_out_markers(total: ReportedTotal, values: Floats) -> bool:
    is_marked = values == MARKER
    return bool(is_marked.any()) and not _is_mean(total, values) and _is_mean(total, values[~is_marked])


def _is_mean(total: ReportedTotal, values: Floats) -> bool:
    known = values[~np.isnan(values)]
    return len(known) > 0 and math.isclose(known.mean(), total.value, rel_tol=1e-6, abs_tol=total.rounding + 1e-9)


def _all(names: list[str]) -> str:
    return listing(names, most=len(names))
