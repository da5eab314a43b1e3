"""A table of a judge's pairwise verdicts, as two runs: the candidate's share of each item, against one half."""

import math
import os
import re
from collections.abc import Sequence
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
from evalpair.readers.assemble import NAME_THE_REPEAT
from evalpair.run import OK, TEXT, UNGRADED, VERDICTS, Floats, Run, Score, find_name
from evalpair.verify import ModelRuns, PendingComparison
from evalpair.verify.merged import MergedRuns

WIN_RATE = "win_rate"
_SHARES = {"baseline": 0.0, "tie": 0.5, "candidate": 1.0}
# What `A` and `B` give the candidate, if it was shown first.
_BY_POSITION = {"a": 1.0, "b": 0.0}


class VerdictsJob(FilesJob):
    def __init__(self, table: Any, verdict: str, order: str | None, options: dict[str, Any]) -> None:
        super().__init__([table], options)
        self._verdict, self._order = verdict, order

    @cached_property
    def comparisons(self) -> list[PendingComparison]:
        reading, general, rule = sort_options({key: value for key, value in self._options.items() if value is not None})
        people = rule.get("corrected_by")
        if people and find_name(people, [self._verdict]):
            raise PlanError("--corrected-by names people's verdicts, so it can't be the judge's own column.")
        if self._order:
            reading["columns"] = {**reading.get("columns", {}), "repeat": self._order}
        reading["predictions"] = dict.fromkeys(filter(None, [self._verdict, people]), "classes")
        runs = _as_two_runs(_read(self._inputs[0], build(Layout, reading)), self._verdict, self._order, people)
        rule |= {"name": WIN_RATE, "direction": "higher", "range": (0, 1), "statistic": "mean"}
        rule |= {"pool": "equal"} if len(runs[0]) > 1 else {}  # then a bias toward a position cancels
        plan = plan_of_rules("baseline", ["candidate"], [rule], general)
        if plan.metrics[0].largest_margin >= 0.5:
            raise PlanError("A win rate can fall only 0.5 below one half. Give the margin as a share, such as 0.05.")
        baseline, candidate = (ModelRuns(side[0].model, side, []) for side in runs)
        return [pending_comparison(plan, baseline, candidate, [])]


def _read(table: Any, layout: Layout) -> Run:
    if isinstance(table, str | os.PathLike):
        reading = read_source(Source(Path(table)), Layout(), layout)
    else:
        reading = read_frame(table, "verdicts", UNNAMED_DATASET, layout)
    if reading.unreadable:
        fix = "If each item was judged in both orders, name the column of the side shown first (--order COLUMN)"
        raise EvalpairError(reading.unreadable[0].message.replace(NAME_THE_REPEAT, fix))
    if len(reading.runs) != 1:
        raise EvalpairError(
            "The table holds several models or datasets. Give the verdicts on one pair and one dataset."
        )
    return reading.runs[0]


def _as_two_runs(run: Run, verdict: str, order: str | None, people: str | None) -> list[list[Run]]:
    """The baseline's runs and the candidate's. With one verdict an item, each order is a dataset."""
    merged = MergedRuns([run])
    is_first = _candidate_is_first(merged, order) if order else None
    shares, unread = _verdict_shares(run, verdict, is_first)
    means = np.add.reduceat(shares, merged.starts) / merged.repeats
    notes = [*run.notes, *(_position_notes(merged, shares, is_first) if is_first is not None else ())]
    if unread:
        notes.append(f"These are no verdicts, so each is a missing result: {listing(unread, 10)}.")
    if is_first is not None and merged.has_repeats:
        means[merged.repeats == 1] = np.nan  # one order alone would carry the judge's bias toward a position
    scores = {WIN_RATE: means} | ({people: _peoples_shares(merged, people)} if people else {})
    halves = {name: np.where(np.isnan(values) & (name != WIN_RATE), np.nan, 0.5) for name, values in scores.items()}
    judged = {find_name(name, run.scores) for name in (verdict, people) if name}
    columns = {name: merged.attribute(name) for name in (*run.attributes, *run.scores) if name not in judged}
    attributes = {name: merged.per_unit(labels) for name, labels in columns.items() if labels is not None}
    items = run.items.take(merged.starts)
    for name in ("repeat", "output"):  # neither belongs to one model
        items = items.set_column(items.column_names.index(name), name, pa.nulls(len(items), TEXT))
    datasets = {run.dataset: np.ones(len(items), bool)}
    if is_first is not None and not merged.has_repeats and not people:  # people's scores correct that bias too
        datasets = {"baseline first": ~is_first, "candidate first": is_first}

    def of_model(model: str, side: dict[str, Floats], dataset: str, kept: np.ndarray) -> Run:
        values = {name: _score(column[kept]) for name, column in side.items()}
        labels = {name: column.filter(kept) for name, column in attributes.items()}
        source = f"{run.source}#{model}"
        return Run(model, dataset, source, VERDICTS, items.filter(kept), values, labels, notes=tuple(notes))

    sides = (("baseline", halves), ("candidate", scores))
    return [[of_model(model, side, *dataset) for dataset in datasets.items()] for model, side in sides]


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


def _words(run: Run, column: str) -> tuple[list[str], np.ndarray]:
    """The column in lower case, and a mark on the rows that didn't fail."""
    if not (name := find_name(column, run.scores)):
        held = [*run.scores, *run.attributes]
        raise EvalpairError(f"{run.source} has no column '{column}'.{suggestion(column, held)}")
    given = run.attributes.get(name, pa.nulls(len(run.items), TEXT))
    return pc.utf8_lower(pc.fill_null(given, "")).to_pylist(), run.scores[name].statuses == OK


def _verdict_shares(run: Run, column: str, is_first: np.ndarray | None) -> tuple[Floats, list[str]]:
    """The candidate's share of each row's verdict, which is NaN where it can't be read; and the words that couldn't."""
    words, is_ok = _words(run, column)
    if is_first is None and not _BY_POSITION.keys().isdisjoint(words):
        raise EvalpairError(f"'{column}' holds A and B. Name the column of the side shown first: --order COLUMN.")
    shares, by_position = (np.array([known.get(word, math.nan) for word in words]) for known in (_SHARES, _BY_POSITION))
    if is_first is not None:
        shares = np.where(np.isnan(by_position), shares, np.where(is_first, by_position, 1 - by_position))
    unread = [repr(word[:30]) for word in sorted(set(words) - {"", *_SHARES, *_BY_POSITION})]
    if unread and not np.isin(shares, (0, 1)).any():
        raise EvalpairError(f"'{column}' holds {listing(unread)}. A verdict is baseline, candidate or tie.")
    return np.where(is_ok, shares, np.nan), unread


def _peoples_shares(merged: MergedRuns, column: str) -> Floats:
    """For each unit. A and B are refused, since nothing says in which order people saw the answers."""
    words = _words(merged.runs[0], column)[0]
    known = _SHARES | {word: float(word) for word in set(words) if re.fullmatch(r"[01]|0?\.\d+", word)}
    if unread := sorted(set(words) - {"", *known}):
        held = listing([repr(word[:30]) for word in unread])
        raise EvalpairError(f"'{column}' holds {held}. Write baseline, candidate or tie, or a share from 0 to 1.")
    shares = np.array([known.get(word, math.nan) for word in words])
    n_labels = np.add.reduceat(1.0 * ~np.isnan(shares), merged.starts)
    return np.add.reduceat(np.nan_to_num(shares), merged.starts) / np.where(n_labels, n_labels, np.nan)


def _position_notes(merged: MergedRuns, shares: Floats, is_first: np.ndarray) -> Sequence[str]:
    if not merged.has_repeats:
        if len(set(is_first[~np.isnan(shares)])) < 2:
            raise EvalpairError(
                "One side was always shown first, so a judge that favours a position would favour that model. "
                "Judge each item in both orders, or choose the order at random."
            )
        to_first = float(np.nanmean(np.where(is_first, shares, 1 - shares)))
        return [f"Each item was judged in one order. The answer shown first wins {percent(to_first)}."]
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
