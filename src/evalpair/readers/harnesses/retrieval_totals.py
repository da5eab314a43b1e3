"""Checks a retrieval run against the rows for the query `all`."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from evalpair.errors import InputError
from evalpair.phrases import count, listing
from evalpair.readers.harnesses.retrieval_measures import DESCRIPTIVE, GEOMETRIC
from evalpair.readers.reconcile import ReportedTotal, reconciled, with_unjudgeable
from evalpair.readers.tables.numbers import score_of
from evalpair.run import Run


def checked(run: Run, printed: Mapping[str, str], is_rounded: bool) -> Run:
    """`printed` has each measure's total as the file spells it."""
    measures = {name: text for name, text in printed.items() if not DESCRIPTIVE.fullmatch(name)}
    notes = list(run.notes)
    if rowless := [name for name in measures if name not in run.scores]:
        names = listing(rowless, most=len(rowless))
        notes.append(f"The file has a total but no rows for single queries for {names}, so that is left out.")
    why = "its total is a geometric mean, and its rows hold logarithms"
    run = with_unjudgeable(run, {name: why for name in run.scores if GEOMETRIC.fullmatch(name)})
    totals = _totals(run, measures, is_rounded)
    counted, found = printed.get("num_q", ""), len(run.items)
    if counted.isdecimal() and found < int(counted):
        scale = int(counted) / found
        totals = [ReportedTotal(total.metric, total.value * scale, total.rounding * scale) for total in totals]
        if not totals or reconciled(run, totals).unjudgeable != run.unjudgeable:
            problem = f"it has {found:,} queries, and its own num_q counts {int(counted):,}. Copy the whole file again."
            raise InputError(run.source, problem)
        unlisted = count(int(counted) - found, "query")
        notes.append(
            f"The file lists {found:,} of {int(counted):,} queries. Its totals count {unlisted} that retrieved "
            "nothing as 0, as trec_eval 9 does with -c, but it doesn't say which they are."
        )
    return replace(reconciled(run, totals), notes=tuple(notes))


def _totals(run: Run, printed: Mapping[str, str], is_rounded: bool) -> list[ReportedTotal]:
    # The rows and the total are each off by up to half of the last place.
    places = max((len(text.partition(".")[2]) for text in printed.values()), default=0)
    rounding = 10.0**-places if is_rounded and places else 0.0
    totals = []
    for name in (name for name in printed if name in run.scores):
        value = score_of(printed[name])
        if value is not None or not np.isnan(run.scores[name].values).any():  # one NaN makes the total NaN
            totals.append(ReportedTotal(name, math.nan if value is None else value, rounding))
    return totals
