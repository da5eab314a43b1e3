"""Do two models' runs on a dataset hold the same units, with the same content, equally often?"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalpair.plan import Plan
from evalpair.plan.layout import TABLE_FORMATS
from evalpair.run import CLUSTER, RESOURCES, find_attribute, find_name
from evalpair.verify.findings import Finding, MismatchError, Severity, name_units
from evalpair.verify.merged import CONTENT, MergedRuns, differs
from evalpair.verify.settings import check_settings


@dataclass(frozen=True, eq=False)
class AlignedDataset:
    """Both sides list the same units in the same order."""

    dataset: str
    baseline: MergedRuns
    candidate: MergedRuns

    @property
    def sides(self) -> tuple[MergedRuns, MergedRuns]:
        return self.baseline, self.candidate

    @property
    def unit_ids(self) -> pa.Array:
        return self.baseline.unit_ids

    def agreed(self, baseline: pa.Array | None, candidate: pa.Array | None) -> tuple[pa.Array | None, np.ndarray]:
        """A column's value for each unit, from whichever side has one, and a mask of the disputed units."""
        given = [(side, rows) for side, rows in zip(self.sides, (baseline, candidate), strict=True) if rows is not None]
        if not given:
            return None, np.zeros(len(self.unit_ids), bool)
        labels = [side.per_unit(rows) for side, rows in given]
        disputed = np.logical_or.reduce([side.inconsistent(rows) for side, rows in given])
        return pc.coalesce(*labels), disputed | differs(labels[0], labels[-1])

    def labels(self, attribute: str) -> tuple[pa.Array | None, np.ndarray]:
        return self.agreed(self.baseline.attribute(attribute), self.candidate.attribute(attribute))

    @cached_property
    def shared_labels(self) -> dict[str, pa.Array]:
        """The columns that describe the units and not the answers: mostly filled, and never disputed by the runs."""
        names = {*CONTENT, *(name for side in self.sides for name in side.attribute_names)}
        if self.baseline.runs[0].format in TABLE_FORMATS:  # only a table holds its labels among its scores
            names.update(filter(self._numbers_the_units, self.baseline.metric_names))
        found = {name: self.labels(name) for name in names}
        return {
            name: labels
            for name, (labels, disputed) in found.items()
            if labels is not None and 2 * labels.null_count <= len(labels) and not disputed.any()
        }

    def _numbers_the_units(self, name: str) -> bool:
        baseline, candidate = (side.score(name) for side in self.sides)
        if name.casefold() in RESOURCES or not baseline or not candidate:
            return False
        differences = baseline.values[self.baseline.starts] - candidate.values[self.candidate.starts]
        return not (np.any(np.abs(differences) > 0) or np.any(baseline.values % 1 > 0))

    def finding(self, code: str, marked: np.ndarray, message: str, severity: Severity = "error") -> Finding:
        """`{units}` in the message names the marked units."""
        unit_ids = self.unit_ids.filter(marked)
        text = message.replace("{units}", name_units(unit_ids))
        return Finding(code, severity, text, self.dataset, unit_ids.to_pylist())

    def refuse(self, code: str, marked: np.ndarray, message: str) -> None:
        if marked.any():
            raise MismatchError(self.finding(code, marked, message))


def check_dataset(plan: Plan, aligned: AlignedDataset) -> Iterator[Finding]:
    yield from check_settings(plan, aligned.dataset, *aligned.sides)
    yield from _check_columns(plan, aligned)
    if not aligned.baseline.unit_ids.equals(aligned.candidate.unit_ids):
        yield _unmatched_units(aligned)
        return
    yield from _check_content(aligned)
    yield from _check_repeats(plan, aligned)


def _check_columns(plan: Plan, aligned: AlignedDataset) -> Iterator[Finding]:
    """A column that has been given a role is no longer held under its own name."""
    named = plan.columns.model_dump(exclude_none=True)
    named |= {"id": named["id"][0] if len(named.get("id", ())) == 1 else None}
    for run in (run for side in aligned.sides for run in side.runs):
        for role, column in named.items():
            held = (
                column
                and column.casefold() != role
                and (find_attribute(column, run.attributes) or find_name(column, run.scores))
            )
            if held and not (role == CLUSTER and CLUSTER in run.attributes) and (role == CLUSTER or "." not in held):
                message = f"{run.source} was ingested before the plan made '{column}' its {role}. Ingest it again."
                yield Finding("columns_not_applied", "error", message, aligned.dataset)


def _unmatched_units(aligned: AlignedDataset) -> Finding:
    causes, unit_ids = [], []
    for side, other in (aligned.sides, aligned.sides[::-1]):
        alone = side.unit_ids.filter(pc.invert(pc.is_in(side.unit_ids, other.unit_ids)))
        if len(alone):
            causes.append(f"{name_units(alone)} only in {side.model}")
            unit_ids += alone.to_pylist()
    message = f"The runs cover different units: {'; '.join(causes)}. Run both on the same items."
    return Finding("units_differ", "error", message, aligned.dataset, unit_ids)


def _check_content(aligned: AlignedDataset) -> Iterator[Finding]:
    changed, checked = np.zeros((2, len(aligned.unit_ids)), bool)
    for column in ("fingerprint", "input_hash", "prompt_hash"):
        rows = [side.item(column) for side in aligned.sides]
        if all(hashes.null_count == len(hashes) for hashes in rows):
            continue
        _, disputed = aligned.agreed(*rows)
        if column != "prompt_hash":
            changed |= disputed
            known = [pc.is_valid(side.per_unit(hashes)) for side, hashes in zip(aligned.sides, rows, strict=True)]
            checked |= pc.and_(*known).to_numpy(zero_copy_only=False)
        elif disputed.any():
            message = "The prompt differs for {units}. That is allowed, and is part of what is being compared."
            yield aligned.finding("prompt_differs", disputed, message, "warning")
    if changed.any():
        message = (
            "The same id has different content (input or fingerprint) for {units}. Run both on one dataset version."
        )
        yield aligned.finding("content_differs", changed, message)
    elif not checked.any():
        message = "Only ids were checked: the runs share no `input` or `fingerprint` to show that the items match."
        yield Finding("ids_only", "info", message, aligned.dataset)
    elif not checked.all():
        yield aligned.finding("ids_only", ~checked, "Only ids were checked for {units}, which lack content.", "warning")


def _check_repeats(plan: Plan, aligned: AlignedDataset) -> Iterator[Finding]:
    baseline, candidate = aligned.baseline.repeats, aligned.candidate.repeats
    if plan.repeats and (short := np.minimum(baseline, candidate) < plan.repeats).any():
        yield aligned.finding(
            "too_few_repeats", short, f"The plan needs {plan.repeats} repeats, and {{units}} have fewer."
        )
    unequal = baseline != candidate
    if not unequal.any():
        return
    # A whole extra run of one model is fine. Rerunning chosen units, or losing rows, is not.
    in_proportion = np.array_equal(baseline * candidate[0], candidate * baseline[0])
    same_per_file = np.array_equal(
        baseline * aligned.candidate.files_per_unit, candidate * aligned.baseline.files_per_unit
    )
    if plan.unequal_repeats or (in_proportion and same_per_file):
        message = (
            f"{aligned.baseline.model} has {baseline.sum():,} rows and {aligned.candidate.model} {candidate.sum():,}."
        )
        yield Finding("repeats_unequal", "info", f"{message} Each unit's repeats are averaged.", aligned.dataset)
    else:
        first = int(np.argmax(unequal))
        message = (
            "The number of repeats differs for {units}, "
            f"the first having {baseline[first]} against {candidate[first]}. "
            "Complete the runs, or set unequal_repeats if that is by design."
        )
        yield aligned.finding("repeats_differ", unequal, message)
