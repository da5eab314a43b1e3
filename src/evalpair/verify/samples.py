"""The columns that a statistic other than the mean is computed from, checked and arranged run by run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalpair.phrases import count, listing
from evalpair.plan import Metric
from evalpair.run import OK, PER, TEXT, TRUTH, TRUTH_OF, Floats, Indices, Score, find_metric
from evalpair.stats.statistics import Sample, Statistic
from evalpair.stats.statistics.classes import OfPositiveClass
from evalpair.stats.statistics.function import MOST_UNITS
from evalpair.stats.statistics.mean import PassRate
from evalpair.stats.statistics.ranking import Auc
from evalpair.stats.statistics.text import TextStatistic
from evalpair.verify.findings import Finding, MismatchError, plan_mistake
from evalpair.verify.merged import MergedRuns
from evalpair.verify.pairs import DatasetPart, ModelSamples
from evalpair.verify.scores import require_score
from evalpair.verify.whole_runs import divisions


@dataclass(frozen=True)
class Columns:
    """One metric's columns over all its datasets. `rows` holds each model's scores, and its repeats of each unit."""

    rule: Metric
    statistic: Statistic
    dataset: str
    parts: Sequence[DatasetPart]
    rows: Sequence[tuple[Score, Indices]]
    findings: list[Finding]  # lesser findings are appended

    def mistake(self, code: str, message: str) -> MismatchError:
        return MismatchError(plan_mistake(code, message, self.dataset))

    def model(self, side: int) -> str:
        return self.parts[0].aligned.sides[side].model

    def of_rows(self, side: int) -> Iterator[tuple[DatasetPart, MergedRuns, np.ndarray]]:
        """Each dataset's runs, with a mark on the rows that are in the metric's slice."""
        for part in self.parts:
            merged = part.aligned.sides[side]
            yield (
                part,
                merged,
                np.repeat(
                    True if part.keep is None else part.keep, merged.n_rows if part.keep is None else merged.repeats
                ),
            )


def samples_of(columns: Columns) -> tuple[ModelSamples, ModelSamples]:
    """Raises MismatchError if a column is absent or doesn't suit the statistic."""
    statistic = columns.statistic
    if isinstance(statistic, PassRate):
        baseline, candidate = (ModelSamples([_attempts(columns, statistic, side)], []) for side in (0, 1))
        return baseline, candidate
    truth = _truth(columns) if statistic.reads in ("ranking", "classes", "text", "function") else None
    baseline, candidate = (_by_run(columns, side, _of_rows(columns, side, truth)) for side in (0, 1))
    if statistic.reads == "ranking":
        _refuse_reversed_labels(columns, (baseline, candidate))
    if isinstance(statistic, TextStatistic) and statistic.signature:
        message = f"Both models' {columns.rule.statistic} is sacrebleu's, with the signature {statistic.signature}."
        columns.findings.append(Finding("signature", "info", message, columns.dataset))
    return baseline, candidate


def _of_rows(columns: Columns, side: int, truth: pa.Array | None) -> Sample:
    """A sample with an entry for each row, before the rows are divided into runs."""
    (score, repeats), statistic = columns.rows[side], columns.statistic
    scores = np.where(score.statuses == OK, score.values, np.nan)
    if truth is None:
        return Sample(scores, None, {"per": _per(columns, side)} if statistic.reads == "ratio" else {})
    units = np.repeat(np.arange(len(repeats)), repeats)
    if isinstance(statistic, TextStatistic):
        outputs = pc.fill_null(_predictions(columns, side), "").to_pylist()
        counts = _counted(columns, statistic, outputs, pc.fill_null(truth, "").take(units).to_pylist())
        return Sample(scores, None, {"counts": counts})
    if statistic.reads == "classes":
        true_codes, guesses = _class_codes(columns, side, truth, ~np.isnan(scores))
        return Sample(np.where(np.isnan(scores), np.nan, guesses), None, {"truth": true_codes[units]})
    numbers = _numbers(columns, truth) if statistic.reads == "function" else _is_positive(columns, truth, truth)
    return Sample(scores, None, {"truth": numbers[units]})


def _by_run(columns: Columns, side: int, rows: Sample) -> ModelSamples:
    """A statistic of several runs is the mean of each run's, so every run must hold every unit once."""
    repeats = columns.rows[side][1]
    if len(rows) == len(repeats):
        return ModelSamples([rows], [])
    n_runs, runs, names = int(repeats.max()), [], []
    for part, merged, kept in columns.of_rows(side):
        units = np.repeat(np.arange(len(merged.repeats)), merged.repeats)[kept]
        for division in divisions(merged):
            is_grid = len(division.names) == n_runs and len(units) == n_runs * len(part)
            if is_grid and len(np.unique(units * n_runs + division.runs[kept])) == len(units):
                runs.append(division.runs[kept])
                names = division.names
                break
        else:
            message = (
                f"{columns.rule.statistic} is computed for each run, and the repeats of {merged.model} don't form runs "
                "that each hold every unit once. Complete the runs, or give the repeats of one run one label."
            )
            raise MismatchError(Finding("runs_incomplete", "error", message, part.aligned.dataset, next_step=message))
    run_of_row = np.concatenate(runs)
    return ModelSamples([rows.subset(np.flatnonzero(run_of_row == run)) for run in range(n_runs)], names)


def _truth(columns: Columns) -> pa.Array:
    rule, pieces = columns.rule, []
    for part in columns.parts:
        aligned = part.aligned
        # Where `truth` names a file, or the column that has the role, the reader has already found it.
        names = [rule.truth or TRUTH_OF + rule.name, TRUTH]
        labels, disputed = next(
            (found for name in names if (found := aligned.labels(name))[0] is not None), (None, None)
        )
        if labels is None or disputed is None:
            message = f"{rule.statistic} needs the right answers. Name their column, or their file, with --truth."
            raise columns.mistake("truth_needed", message)
        aligned.refuse("content_differs", disputed, "The runs give different right answers for {units}.")
        if columns.statistic.reads != "text":  # an empty reference is a real one: nothing was said
            is_empty = pc.is_null(labels).to_numpy(zero_copy_only=False) & (True if part.keep is None else part.keep)
            aligned.refuse("column_incomplete", is_empty, "The right answer is empty for {units}. Fill it in.")
        pieces.append(part.cut(labels))
    return pa.concat_arrays(pieces)


def _predictions(columns: Columns, side: int) -> pa.Array:
    name, pieces = columns.rule.name, []
    for _, merged, kept in columns.of_rows(side):
        for run in merged.runs:  # any other copy of the text may have been cut short
            if run.units.get(find_metric(name, run.units) or "") != columns.statistic.reads:
                message = (
                    f"{run.source} wasn't read with '{name}' as the model's {columns.statistic.reads}. Read it again "
                    f"with the plan in place, or add `predictions: {{{name}: {columns.statistic.reads}}}` beside it."
                )
                raise columns.mistake("predictions_needed", message)
        labels = merged.attribute(name)
        pieces.append((pa.nulls(merged.n_rows, TEXT) if labels is None else labels).filter(kept))
    return pa.concat_arrays(pieces)


def _counted(columns: Columns, statistic: TextStatistic, outputs: list[str], references: list[str]) -> Floats:
    try:
        return statistic.count(outputs, references)
    except ModuleNotFoundError:
        raise columns.mistake(
            "extra_needed", f"{columns.rule.statistic} needs `pip install 'evalpair[text]'`."
        ) from None


def _class_codes(columns: Columns, side: int, truth: pa.Array, has_result: np.ndarray) -> tuple[Floats, Floats]:
    """Case is ignored. A prediction that is no class of the truth is wrong, and is reported."""
    truth, guesses = pc.utf8_lower(truth), pc.utf8_lower(_predictions(columns, side))
    is_stranger = has_result & ~pc.is_in(guesses, truth.unique()).to_numpy(zero_copy_only=False)
    strangers = guesses.filter(is_stranger)
    if len(strangers):
        message = (
            f"{len(strangers):,} of {columns.model(side)}'s {columns.rule.name} are no class of the truth: they hold "
            f"{_some(strangers)}, and the truth {_some(truth)}."
        )
        has_fractions = pc.any(pc.match_substring_regex(strangers, r"^-?\d*\.\d+(e-\d+)?$")).as_py()
        if has_fractions or 2 * len(strangers) > has_result.sum():
            raise columns.mistake("classes_differ", f"{message} Give predicted classes, or use auc for scores.")
        columns.findings.append(
            Finding("classes_differ", "warning", f"{message} They count as wrong.", columns.dataset)
        )
    if isinstance(columns.statistic, OfPositiveClass):
        is_positive, says_positive = _is_positive(columns, truth, truth), _is_positive(columns, truth, guesses)
        return is_positive, np.where(is_stranger, 1 - np.repeat(is_positive, columns.rows[side][1]), says_positive)
    classes = pa.concat_arrays([truth.unique().sort(), strangers.unique().sort()])
    true_codes, codes = (pc.index_in(one, classes).cast(pa.float64()).to_numpy(False) for one in (truth, guesses))
    return true_codes, codes


def _refuse_reversed_labels(columns: Columns, models: Sequence[ModelSamples]) -> None:
    """Where both models rank worse than chance, the better one would lose."""
    samples = [model.runs[0].subset(np.flatnonzero(~np.isnan(model.runs[0].scores))) for model in models]
    if not columns.rule.positive and all((found := Auc().linearise(one)) and found.value < 0.5 for one in samples):
        raise columns.mistake(
            "positive_needed",
            f"Both models give the positives lower values of {columns.rule.name} than the negatives. If the labels are "
            "the other way round, or the values are distances, give --positive 0. If this is right, give --positive 1.",
        )


def _is_positive(columns: Columns, truth: pa.Array, labels: pa.Array) -> Floats:
    positive, classes = columns.rule.positive, {label.lower() for label in truth.unique().to_pylist()}
    positive = {"true": "1", "false": "0"}.get(str(positive).lower(), positive)
    if (positive.lower() not in classes) if positive else not (classes <= {"0", "1"} or classes == {"-1", "1"}):
        message = f"The truth holds {_some(truth)}. Say which class is the positive one: --positive CLASS."
        raise columns.mistake("positive_needed", message)
    return 1.0 * pc.fill_null(pc.equal(pc.utf8_lower(labels), (positive or "1").lower()), False).to_numpy(False)


def _numbers(columns: Columns, truth: pa.Array) -> Floats:
    if len(truth) > MOST_UNITS:
        message = f"A function is called once for each unit, so the limit is {count(MOST_UNITS, 'unit')}."
        raise columns.mistake("too_many_units", message)
    try:
        return truth.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        raise columns.mistake(
            "truth_needed", f"A function needs numbers, and the truth holds {_some(truth)}."
        ) from None


def _per(columns: Columns, side: int) -> Floats:
    name, pieces = columns.rule.per or PER + columns.rule.name, []
    for part, merged, kept in columns.of_rows(side):
        if not columns.rule.per and not merged.score(name):
            raise columns.mistake(
                "per_needed", f"A ratio needs the column to divide {columns.rule.name} by: --per COLUMN."
            )
        values = require_score(name, part.aligned, merged).values
        has_score = require_score(columns.rule.name, part.aligned, merged).statuses == OK
        message = f"{merged.model}'s {name} is empty or negative for {{units}}, and the ratio needs it. Fill it in."
        part.aligned.refuse(
            "column_incomplete", np.logical_or.reduceat(kept & has_score & ~(values >= 0), merged.starts), message
        )
        pieces.append(values[kept])
    return np.concatenate(pieces)


def _attempts(columns: Columns, statistic: PassRate, side: int) -> Sample:
    (score, repeats), name = columns.rows[side], columns.rule.statistic
    is_known, starts = score.statuses == OK, np.cumsum(repeats) - repeats
    if not np.isin(score.values[is_known], (0, 1)).all():
        raise columns.mistake(
            "pass_fail_needed", f"{name} needs each attempt's {columns.rule.name} to be a pass or a fail."
        )
    if repeats.min() < statistic.k:
        message = f"{name} needs {statistic.k} repeats of each unit, and {columns.model(side)} has {repeats.min()}."
        raise columns.mistake("too_few_repeats", message)
    passes, unknown = (np.add.reduceat(1.0 * marks, starts) for marks in (is_known & (score.values == 1), ~is_known))
    counts = {"attempts": 1.0 * repeats, "passes": passes, "unknown": unknown}
    return Sample(np.where(unknown, np.nan, passes), None, counts)


def _some(labels: pa.Array) -> str:
    return listing([repr(label[:30]) for label in labels.drop_null().unique()[:4].to_pylist()])
