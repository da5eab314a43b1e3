"""Names what a comparison doesn't use, so that nothing is dropped in silence."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from evalpair.phrases import listing
from evalpair.run import (
    APPLIES,
    CLUSTER,
    COST,
    LATENCY,
    RESOURCES,
    TEXT,
    TRUTH,
    UNKNOWN_DATASET,
    find_attribute,
    find_metric,
)
from evalpair.verify.comparison import PendingComparison
from evalpair.verify.findings import Finding, name_units

MOST_NAMED = 50


def retired_units(comparison: PendingComparison) -> Iterator[Finding]:
    if exclude := comparison.plan.exclude:
        unit_ids = pa.chunked_array(
            [chunk for side in comparison.sides for run in side.runs for chunk in run.items["unit_id"].chunks], TEXT
        )
        listed = pa.array(exclude.ids, TEXT).unique()
        found = pc.is_in(listed, unit_ids.combine_chunks())
        if len(retired := listed.filter(found)):
            message = f"The plan retires {name_units(retired)}: {exclude.reason.rstrip('.')}."
            yield Finding("units_excluded", "info", message, unit_ids=retired.to_pylist())
        if len(unknown := listed.filter(pc.invert(found))):
            yield Finding("exclusion_unused", "info", f"`exclude` names {name_units(unknown)} that neither run has.")


def unused_inputs(comparison: PendingComparison, in_play: set[str]) -> Iterator[Finding]:
    """Names each file, dataset and column that the comparison doesn't use."""
    for side in comparison.sides:
        for file in side.unreadable:
            if file.dataset not in (*in_play, UNKNOWN_DATASET):
                yield Finding("unreadable", "warning", file.message, file.dataset)
        if unused := sorted(side.datasets - in_play):
            message = f"Not compared: {side.model}'s runs on {listing(unused, 10)}."
            yield Finding("dataset_not_compared", "info", message)
        for run in side.runs:
            for why in dict.fromkeys(run.not_compared.values()):
                names = [repr(name) for name, reason in run.not_compared.items() if reason == why]
                message = f"Not compared: {listing(names, 20)}; {why}."
                yield Finding("metric_not_compared", "warning", message, run.dataset)
    yield from _notes(comparison, in_play)
    yield from _unused_columns(comparison, in_play)


def _notes(comparison: PendingComparison, in_play: set[str]) -> Iterator[Finding]:
    datasets: dict[str, set[str]] = {}
    for run in (run for side in comparison.sides for run in side.runs if run.dataset in in_play):
        for note in run.notes:
            datasets.setdefault(note, set()).add(run.dataset)
    for note, names in datasets.items():
        yield Finding("reading_note", "info", note, min(names) if len(names) == 1 else None)


def _unused_columns(comparison: PendingComparison, in_play: set[str]) -> Iterator[Finding]:
    scores: dict[str, None] = {}
    labels: dict[str, None] = {}
    named = [*comparison.plan.named_columns, CLUSTER, TRUTH, COST, LATENCY]
    for run in (run for side in comparison.sides for run in side.runs if run.dataset in in_play):
        held = [name for name in (*run.scores, *run.unjudgeable) if name not in run.helper_columns]
        used = {found for name in named for found in (find_metric(name, held), find_attribute(name, run.attributes))}
        scores |= dict.fromkeys(name for name in held if name not in (*used, *RESOURCES))
        labels |= dict.fromkeys(name for name in held if name in RESOURCES and name not in used)
        labels |= dict.fromkeys(
            name
            for name, column in run.attributes.items()
            if name not in (*used, *held, *run.helper_columns)
            and not name.startswith(APPLIES)
            and not column.equals(run.attributes.get(TRUTH, pa.nulls(0)))
        )
    if scores:
        yield Finding(
            "columns_not_judged", "warning", f"These columns aren't judged: {listing([*scores], MOST_NAMED)}."
        )
    if labels:
        yield Finding("columns_not_used", "info", f"These other columns aren't used: {listing([*labels], MOST_NAMED)}.")
