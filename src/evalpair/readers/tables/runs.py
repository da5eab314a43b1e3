"""Turns a wide or long table into runs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalpair.errors import InputError
from evalpair.plan import Layout
from evalpair.readers.assemble import Locate, assemble
from evalpair.readers.credentials import is_secret
from evalpair.readers.tables import numbers
from evalpair.readers.tables.grid import INPUT_HASH, Grid, header_name
from evalpair.readers.tables.pivot import pivot
from evalpair.readers.tables.roles import Roles, assign_roles
from evalpair.readers.tables.statuses import parse_statuses
from evalpair.readers.tables.totals import refuse_totals
from evalpair.run import CLUSTER, COST, LATENCY, RESOURCES, TEXT, Floats, Indices, Run, Score

_LABEL_ROLES = ("repeat", "fingerprint", "status", "metric", "model", "dataset")


@dataclass(frozen=True)
class _Rows:
    table: pa.Table
    source: str
    locate: Locate

    def __getitem__(self, name: str) -> pa.Array:
        return self.table[name].combine_chunks()

    def filled(self, name: str, what: str) -> pa.Array:
        if self[name].null_count:
            row = pc.index(pc.is_null(self[name]), True).as_py()
            raise InputError(self.source, f"the row has no {what}. Fill it in or remove the row.", self.locate(row))
        return self[name]

    def split(self, name: str) -> Iterator[tuple[str, "_Rows"]]:
        for value in self.filled(name, name).unique().to_pylist():
            rows = pc.indices_nonzero(pc.equal(self[name], value)).to_numpy()
            yield value, self._only(rows)

    def _only(self, rows: Indices) -> "_Rows":
        return _Rows(self.table.take(rows), self.source, lambda row: self.locate(int(rows[row])))


def read_grid(grid: Grid, layout: Layout, dataset: str, format: str) -> list[Run]:
    roles = assign_roles(grid.source, grid.columns, layout)
    labels = {*roles.ids, *(roles.columns[role] for role in _LABEL_ROLES if role in roles.columns)}
    texts: dict[str, str] = {role: roles.columns[role] for role in ("input", "output") if role in roles.columns}
    rows = _Rows(grid.fetch(labels, texts, layout.excerpt_length), grid.source, grid.locate)
    if not len(rows.table):
        raise InputError(grid.source, "it has a header and no rows. Copy it again if it was cut short.")
    layout = layout.model_copy(update={"decimal": grid.decimal or layout.decimal})
    if not _holds_several_models(rows, roles, layout):
        roles = replace(roles, columns={role: name for role, name in roles.columns.items() if role != "model"})
    runs = []
    for model, of_model in rows.split(roles.columns["model"]) if "model" in roles.columns else [("", rows)]:
        by_dataset = "dataset" in roles.columns and not layout.dataset
        for name, part in of_model.split(roles.columns["dataset"]) if by_dataset else [(dataset, of_model)]:
            runs.append(_read_run(part, roles, layout, model=model, dataset=name, format=format))
    return runs


def _holds_several_models(rows: _Rows, roles: Roles, layout: Layout) -> bool:
    """A `model` column that the user didn't name may just record where a router sent each unit."""
    if "model" not in roles.columns or layout.columns.model:
        return "model" in roles.columns
    keys = [*roles.ids, *(roles.columns[role] for role in ("repeat", "metric", "dataset") if role in roles.columns)]
    keys = list(dict.fromkeys(keys))
    distinct = len(rows.table.group_by(keys).aggregate([]))
    return len(rows[roles.columns["model"]].unique()) > 1 and distinct < len(rows.table)


def _read_run(rows: _Rows, roles: Roles, layout: Layout, **about: str) -> Run:
    items = {"unit_id": _unit_ids(rows, roles.ids)}
    items |= {
        role: rows[name] for role, name in roles.columns.items() if role in ("repeat", "fingerprint", "input", "output")
    }
    if "input" in items:
        items["input_hash"] = rows[INPUT_HASH]
    values, attributes, not_compared = _read_columns(rows, roles, layout)
    refuse_totals(rows[roles.ids[0]], values, roles.is_long, rows.source, rows.locate)
    quality = [column for name, column in values.items() if name not in RESOURCES]
    if not values and not not_compared:
        raise InputError(rows.source, "no column holds scores. Add one with numbers, pass/fail or true/false.")
    statuses = np.zeros(len(rows.table), np.int8)
    if "status" in roles.columns:
        in_use = [column for column in quality if not np.isnan(column).all()] or quality or [*values.values()]
        lacks_a_score = np.logical_or.reduce(np.isnan(in_use)) if in_use else np.ones(len(statuses), bool)
        statuses = parse_statuses(
            rows[roles.columns["status"]], lacks_a_score, layout.statuses, rows.source, rows.locate
        )
    scores = {name: Score(column, statuses) for name, column in values.items()}
    locate = rows.locate
    if roles.is_long:
        metrics = rows.filled(roles.columns["metric"], "metric")
        items, scores, attributes, locate = pivot(items, metrics, scores, attributes, rows.source, locate)
    return assemble(items, scores, attributes, locate, source=rows.source, not_compared=not_compared, **about)


def _unit_ids(rows: _Rows, names: list[str]) -> pa.Array:
    parts = [rows.filled(name, f"id in column '{name}'") for name in names]
    if len(parts) == 1:
        return parts[0]
    escaped = [pc.replace_substring_regex(part, r"[\\|]", r"\\\0") for part in parts]
    return pc.binary_join_element_wise(*escaped, pa.scalar("|", TEXT))


def _read_columns(
    rows: _Rows, roles: Roles, layout: Layout
) -> tuple[dict[str, Floats], dict[str, pa.Array], dict[str, str]]:
    """Sorts the columns without a role into scores, attributes, and columns that are only partly scores."""
    values: dict[str, Floats] = {}
    attributes = {name: rows[name] for name in roles.ids if len(roles.ids) > 1}
    not_compared: dict[str, str] = {}
    if CLUSTER in roles.columns:
        attributes[CLUSTER] = _labels(rows[roles.columns[CLUSTER]])
    numeric = {roles.columns[role]: role for role in (COST, LATENCY, "value") if role in roles.columns}
    taken = {INPUT_HASH, *roles.ids, *roles.columns.values()}
    others = [name for name in rows.table.column_names if name not in taken]
    wanted, unwanted = {*map(header_name, layout.scores), *numeric}, set(map(header_name, layout.attributes))
    commas = not layout.decimal and any(numbers.marks_decimals_with_commas(rows[name]) for name in [*numeric, *others])
    for name in [*others, *numeric]:
        column = rows[name]
        is_label = roles.is_long or name in unwanted or name in numeric.values() or name.startswith("unnamed:")
        if name not in numeric and (is_label or (name not in wanted and numbers.holds_codes(column))):
            attributes |= {} if is_secret(name) else {name: _labels(column)}
            continue
        parsed = numbers.parse_scores(column, layout.decimal, commas)
        if parsed.is_worded or (parsed.n_unreadable and not is_secret(name)):
            attributes[name] = _labels(column)
        if not parsed.n_unreadable:
            values[numeric.get(name, name)] = parsed.values
        elif name in wanted or (not layout.scores and parsed.n_read >= parsed.n_unreadable):
            fix = "." if name in wanted else f". If the column holds labels, say so (--attribute {name})."
            raise InputError(
                rows.source, f"in column '{name}', {parsed.problem}{fix}", rows.locate(parsed.first_unreadable)
            )
        elif parsed.n_read >= parsed.n_unreadable:
            not_compared[name] = f"at {rows.locate(parsed.first_unreadable)} of {rows.source}, {parsed.problem}"
    return values, {name: labels for name, labels in attributes.items() if name not in numeric}, not_compared


def _labels(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_nan(column), None, column).cast(TEXT)
    return column
