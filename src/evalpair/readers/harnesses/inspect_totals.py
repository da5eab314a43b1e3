"""The totals in an Inspect log's header, and which of its scores they let us judge."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from evalpair.phrases import listing
from evalpair.readers.documents import Json
from evalpair.readers.harnesses.inspect_reducers import pass_rate
from evalpair.readers.harnesses.inspect_scores import Column
from evalpair.readers.reconcile import ReportedTotal, reconciled, with_unjudgeable
from evalpair.run import STATISTIC, Run

GRADE_ADVICE = "give the number that each value stands for with --grade VALUE=NUMBER"
_MEANS = ("accuracy", "mean")
_SPREADS = ("stderr", "std", "var", "bootstrap_stderr", "bootstrap_std")


@dataclass(frozen=True)
class Total:
    scorer: str
    key: str  # the scorer's name, or a key of its dictionaries
    metric: str
    value: float
    reducer: str | None  # None where epochs were averaged
    family: str | None  # the metric that gave this total among several, such as "frequency"

    @property
    def is_plain_mean(self) -> bool:
        return self.metric in _MEANS and not self.reducer and not self.family

    @property
    def may_be_the_mean(self) -> bool:
        return not self.reducer and (not self.family or self.metric == "all")

    @property
    def label(self) -> str:
        return f"{self.metric}/{self.reducer}" if self.reducer else self.metric


def totals_of(log: Json, has_epochs: bool) -> list[Total]:
    """The log's headline comes first, and the rest in the order that Inspect shows them."""
    results = log.get("results") or {}
    entries = results.get("scores") or ([results["scorer"] | results] if results.get("scorer") else [])
    configured = log["eval"].get("config", {}).get("epochs_reducer") or ["mean"]
    headline, leading, others = results.get("headline") or {}, list[Total](), list[Total]()
    for entry in entries:
        scorer = entry["scorer"] if isinstance(entry.get("scorer"), str) else entry["name"]
        reducer = entry.get("reducer") or ("mean" if "mean" in configured else configured[0])
        for name, metric, family in _metrics(entry):
            value = math.nan if metric["value"] is None else float(metric["value"])
            total = Total(
                scorer, entry["name"], name, value, reducer if has_epochs and reducer != "mean" else None, family
            )
            place = {"scorer": scorer, "score": entry["name"], "metric": name, "reducer": reducer}
            is_headline = bool(headline) and all(headline.get(key) in (None, found) for key, found in place.items())
            (leading if is_headline else others).append(total)
    return leading + others


def _metrics(entry: Json) -> Iterator[tuple[str, Json, str | None]]:
    """A grouped metric's overall total stands before those of its groups. Measures of spread are no totals."""
    for name, metric in sorted((entry.get("metrics") or {}).items(), key=lambda pair: pair[0] != "all"):
        parameters = metric.get("params") or metric.get("options") or {}
        if (name := name.rpartition("inspect_ai/")[2]) not in _SPREADS:
            yield name, metric, metric.get("group") or ("grouped" if "group_key" in parameters else None)


def totals_for(column: Column, totals: Sequence[Total]) -> list[Total]:
    """A metric over whole dictionaries belongs to the key that it is named after."""
    return [
        total
        for total in totals
        if total.scorer == column.scorer
        and (total.key == column.key or (total.key == total.scorer and total.metric == column.key))
    ]


def judged(run: Run, as_counted: Run, columns: Sequence[Column], totals: Sequence[Total], taken: set[Total]) -> Run:
    """`as_counted` holds every value that Inspect had, with those of failed graders and errored samples.

    `taken` holds the totals of columns that were left out.
    """
    reasons, not_compared, directions, ranges, unreported = {}, {}, {}, {}, []
    scores, settings = dict(run.scores), dict(run.settings)

    def mismatch(name: str, total: Total) -> str | None:
        found = [reconciled(one, [ReportedTotal(name, total.value)]).unjudgeable.get(name) for one in (run, as_counted)]
        return found[0] if all(found) else None

    for column in columns:
        name, own = column.name, totals_for(column, totals)
        taken = taken | set(own)
        if "graded" in column.kinds:
            own = [total for total in own if total.family != "frequency"]
        means = [total for total in own if total.may_be_the_mean and not mismatch(name, total)]
        if broken := next((total for total in own if total.is_plain_mean and total not in means), None):
            reasons[name] = f"{mismatch(name, broken)}. If the task has its own value map, {GRADE_ADVICE}"
            continue
        statistic = None
        if own and _counts_passes(own[0], column):
            statistic = pass_rate(own[0].reducer, own[0].value, name, run, as_counted)
        if own and not means and not statistic:
            reasons[name] = _other_statistic(own[0])
            continue
        if not own:
            unreported.append(name)
        elif statistic:
            # Where Inspect reports the mean too, that keeps the score's name.
            reduced = f"{name}/{own[0].reducer}" if means else name
            scores[reduced], settings[STATISTIC + reduced], directions[reduced] = scores[name], statistic, "higher"
        elif own[0] not in means:
            advice = f"To judge the plain mean instead, name it with --metric {name}"
            reasons[f"{name}/{own[0].label}"] = f"{_other_statistic(own[0], advise=False)}. {advice}"
        if rest := [total.label for total in own[1:] if total not in means]:
            not_compared[f"{name}/{listing(rest)}"] = (
                f"only the headline of {name} is compared" if statistic else f"only the mean of {name} is compared"
            )
        # A task's own metric, such as a rate of attacks, may count `C` against the model.
        has_plain_letters = column.kinds == {"letter"} and (not own or any(total.is_plain_mean for total in means))
        if has_plain_letters or any(total.metric == "accuracy" for total in means):
            directions[name] = "higher"
        if column.kinds and column.kinds <= {"letter", "boolean"}:
            ranges[name] = (0.0, 1.0)
    for total in totals:
        if total not in taken:
            keys = [column.name for column in columns if column.scorer == total.scorer]
            advice = f". To judge the plain mean of {listing(keys)} instead, name one with --metric" if keys else ""
            reasons[f"{total.key}/{total.label}"] = _other_statistic(total, advise=False) + advice
    notes = run.notes
    if unreported:
        notes += (f"Inspect reports no total for {listing(unreported)}, so the mean of the rows is taken unchecked.",)
    run = replace(run, directions=directions, ranges=ranges, notes=notes, not_compared=run.not_compared | not_compared)
    return with_unjudgeable(replace(run, scores=scores, settings=settings), reasons)


def _counts_passes(total: Total, column: Column) -> bool:
    """A pass rate is better when higher, which the mean of a task's own numbers may not be."""
    return not total.family and (total.metric == "accuracy" or (total.metric == "mean" and column.kinds == {"letter"}))


def _other_statistic(total: Total, advise: bool = True) -> str:
    if total.reducer:
        reason = f"Inspect reduced its epochs by {total.reducer} to reach {total.value:.6g}, and didn't average them"
        advice = "To judge their mean, add `mean` to the task's reducers"
    else:
        reason = f"Inspect reports {total.metric} as {total.value:.6g}, which is not the mean of its rows"
        advice = f"Score the log again with `mean()` among its metrics, or {GRADE_ADVICE}"
    return f"{reason}. {advice}" if advise else reason
