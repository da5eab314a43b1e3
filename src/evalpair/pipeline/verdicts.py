"""A table of a judge's pairwise verdicts, as two runs: the candidate's share of each item, against one half."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalpair.errors import EvalpairError, PlanError, suggestion
from evalpair.phrases import count, listing, percent
from evalpair.pipeline.files_job import FilesJob, pending_comparison
from evalpair.pipeline.implied_plan import plan_of_rules
from evalpair.pipeline.inputs import UNNAMED_DATASET
from evalpair.pipeline.options import sort_options
from evalpair.plan import Layout, build
from evalpair.readers import Source, read_frame, read_source
from evalpair.run import OK, TEXT, UNGRADED, VERDICTS, Floats, Run, Score, find_name
from evalpair.verify import ModelRuns, PendingComparison
from evalpair.verify.merged import MergedRuns

WIN_RATE = "win_rate"
_SHARES = {"baseline": 0.0, "tie": 0.5, "candidate": 1.0}
# What `A` and `B` give the candidate, if it was shown first.
_BY_POSITION = {"a": 1.0, "b": 0.0}
UNLIKELY_Z = 3


class VerdictsJob(FilesJob):
    def __init__(self, table: Any, verdict: str, order: str | None, options: dict[str, Any]) -> None:
        super().__init__([table], options)
        self._verdict, self._order = verdict, order

    @cached_property
    def comparisons(self) -> list[PendingComparison]:
        reading, general, rule = sort_options({key: value for key, value in self._options.items() if value is not None})
        people = rule.get("corrected_by")
        if self._order:
            reading["columns"] = {**reading.get("columns", {}), "repeat": self._order}
        reading["predictions"] = dict.fromkeys(filter(None, [self._verdict, people]), "classes")
        runs = _as_two_runs(_read(self._inputs[0], build(Layout, reading)), self._verdict, self._order, people)
        rule |= {"name": WIN_RATE, "direction": "higher", "range": (0, 1), "statistic": "mean"}
        plan = plan_of_rules("baseline", ["candidate"], [rule], general)
        if plan.metrics[0].largest_margin >= 0.5:
            raise PlanError("A win rate can fall only 0.5 below one half. Give the margin as a share, such as 0.05.")
        baseline, candidate = (ModelRuns(run.model, [run], []) for run in runs)
        return [pending_comparison(plan, baseline, candidate, [])]


def _read(table: Any, layout: Layout) -> Run:
    if isinstance(table, str | os.PathLike):
        reading = read_source(Source(Path(table)), Layout(), layout)
    else:
        reading = read_frame(table, "verdicts", UNNAMED_DATASET, layout)
    if reading.unreadable:
        raise EvalpairError(reading.unreadable[0].message)
    if len(reading.runs) != 1:
        raise EvalpairError(
            "The table holds several models or datasets. Give the verdicts on one pair and one dataset."
        )
    return reading.runs[0]


def _as_two_runs(run: Run, verdict: str, order: str | None, people: str | None) -> list[Run]:
    merged = MergedRuns([run])
    is_first = _candidate_is_first(merged, order) if order else None
    shares = _shares(run, verdict, is_first)
    means = np.add.reduceat(shares, merged.starts) / merged.repeats
    notes = [*_position_notes(merged, shares, is_first)] if is_first is not None else []
    if is_first is not None and merged.has_repeats:
        means[merged.repeats == 1] = np.nan  # one order alone would carry the judge's bias toward a position
    scores = {WIN_RATE: means}
    if people:
        labels = _shares(run, people, is_first, may_be_numbers=True)
        n_labels = np.add.reduceat(1.0 * ~np.isnan(labels), merged.starts)
        scores[people] = np.add.reduceat(np.nan_to_num(labels), merged.starts) / np.where(n_labels, n_labels, np.nan)
    judged = {find_name(name, run.attributes) for name in (verdict, people) if name}
    attributes = {name: merged.per_unit(labels) for name, labels in run.attributes.items() if name not in judged}
    numbers = {name: merged.attribute(name) for name in run.scores if name not in (*judged, *attributes)}
    attributes |= {name: merged.per_unit(labels) for name, labels in numbers.items() if labels is not None}
    items = run.items.take(merged.starts)
    for name in ("repeat", "output"):  # neither belongs to one model
        items = items.set_column(items.column_names.index(name), name, pa.nulls(len(items), TEXT))
    shared = replace(run, items=items, attributes=attributes, format=VERDICTS, units={}, not_compared={})
    halves = {name: np.where(np.isnan(values) & (name != WIN_RATE), np.nan, 0.5) for name, values in scores.items()}
    return [
        replace(
            shared, model=model, notes=(*run.notes, *notes), scores={name: _score(one) for name, one in side.items()}
        )
        for model, side in (("baseline", halves), ("candidate", scores))
    ]


def _score(values: Floats) -> Score:
    return Score(values, np.where(np.isnan(values), UNGRADED, OK).astype(np.int8))


def _candidate_is_first(merged: MergedRuns, order: str) -> np.ndarray:
    sides = pc.utf8_lower(merged.item("repeat")).to_pylist()
    if not set(sides) <= {"baseline", "candidate"}:
        raise EvalpairError(f"In each row, '{order}' must name the side that was shown first: baseline or candidate.")
    is_first = np.array(sides) == "candidate"
    if np.any(np.abs(np.add.reduceat(2 * is_first - 1, merged.starts)) > 1):
        raise EvalpairError(f"An item has the same '{order}' twice. Keep one verdict for each order.")
    return is_first


def _shares(run: Run, column: str, is_first: np.ndarray | None, may_be_numbers: bool = False) -> Floats:
    """The candidate's share of each row's verdict. One that can't be read is NaN."""
    if not (name := find_name(column, run.scores)):
        held = [*run.scores, *run.attributes]
        raise EvalpairError(f"{run.source} has no column '{column}'.{suggestion(column, held)}")
    given = run.attributes.get(name, pa.nulls(len(run.items), TEXT))
    words = pc.utf8_lower(pc.fill_null(given, "")).to_pylist()
    if is_first is None and not _BY_POSITION.keys().isdisjoint(words):
        raise EvalpairError(
            f"'{column}' holds A and B. Name the column that says which side was first: --order COLUMN."
        )
    numbers = {word for word in set(words) if may_be_numbers and re.fullmatch(r"1|0(\.\d+)?", word)}
    known = _SHARES | {word: float(word) for word in numbers}
    shares = np.array([known.get(word, math.nan) for word in words])
    if is_first is not None:
        by_position = np.array([_BY_POSITION.get(word, math.nan) for word in words])
        shares = np.where(np.isnan(by_position), shares, np.where(is_first, by_position, 1 - by_position))
    unread = sorted({word for word, share in zip(words, shares, strict=True) if word and np.isnan(share)})
    if (may_be_numbers and unread) or (not np.any((shares == 0) | (shares == 1)) and unread):
        held = [repr(word[:30]) for word in unread]
        raise EvalpairError(f"'{column}' holds {listing(held)}. A verdict is baseline, candidate or tie.")
    return np.where(run.scores[name].statuses == OK, shares, np.nan)


def _position_notes(merged: MergedRuns, shares: Floats, is_first: np.ndarray) -> Sequence[str]:
    if not merged.has_repeats:
        if abs(is_first.sum() - len(is_first) / 2) > UNLIKELY_Z * math.sqrt(len(is_first)) / 2:
            raise EvalpairError(
                f"The candidate was shown first in {percent(is_first.mean())} of the items, so a judge that favours a "
                "position would favour one model. Judge each item in both orders, or choose the order at random."
            )
        return []
    starts = merged.starts[merged.repeats == 2]
    starts = starts[~np.isnan(shares[starts] + shares[starts + 1])]
    notes = []
    if len(starts):
        rows = np.concatenate([starts, starts + 1])
        to_first = float(np.where(is_first[rows], shares[rows], 1 - shares[rows]).mean())
        notes.append(
            f"The judge changes its verdict with the order on {percent(np.mean(shares[starts] != shares[starts + 1]))} "
            f"of the items. The answer shown first wins {percent(to_first)}, a tie counting half."
        )
    if n_single := int(np.count_nonzero(merged.repeats == 1)):
        notes.append(f"Only one order was judged for {count(n_single, 'item')}. Each is a missing result.")
    return notes
