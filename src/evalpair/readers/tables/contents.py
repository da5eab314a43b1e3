"""Sorts a table's columns into scores, attributes, and columns that are only partly scores."""

from dataclasses import dataclass, field

import pyarrow as pa

from evalpair.errors import InputError
from evalpair.plan import Layout
from evalpair.readers.credentials import is_secret
from evalpair.readers.predictions import stand_in_scores
from evalpair.readers.tables import numbers
from evalpair.readers.tables.grades import Grades
from evalpair.readers.tables.grid import header_name
from evalpair.readers.tables.roles import Roles
from evalpair.readers.tables.rows import Rows
from evalpair.readers.tables.truths import normalised
from evalpair.run import CLUSTER, COST, LATENCY, RESOURCES, TRUTH, Floats


@dataclass
class Contents:
    values: dict[str, Floats] = field(default_factory=dict)
    attributes: dict[str, pa.Array] = field(default_factory=dict)
    not_compared: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)


def read_columns(rows: Rows, roles: Roles, layout: Layout, units: dict[str, str]) -> Contents:
    """`units` holds those that the format states, by column."""
    found = Contents(attributes={name: rows[name] for name in roles.ids if len(roles.ids) > 1})
    if CLUSTER in roles.columns:
        found.attributes[CLUSTER] = rows.labels(roles.columns[CLUSTER])
    numeric = {roles.columns[role]: role for role in (COST, LATENCY, "value") if role in roles.columns}
    predictions = {header_name(name): kind for name, kind in layout.predictions.items()}
    taken = roles.taken | set(predictions)
    others = [name for name in rows.table.column_names if name not in taken]
    wanted, unwanted = {*map(header_name, layout.scores), *numeric}, set(map(header_name, layout.attributes))
    commas = not layout.decimal and any(numbers.marks_decimals_with_commas(rows[name]) for name in [*numeric, *others])
    broken: dict[str, numbers.Parsed] = {}
    for name in [*others, *numeric]:
        column = rows[name]
        is_label = roles.is_long or name in unwanted or name in numeric.values() or name.startswith("unnamed:")
        if name in roles.graded:
            found.attributes[name] = rows.labels(name)
            found.values[numeric.get(name, name)] = Grades(layout.grades).scores(found.attributes[name])
            continue
        if name not in numeric and (is_label or (name not in wanted and numbers.holds_codes(column))):
            found.attributes |= {} if is_secret(name) else {name: rows.labels(name)}
            continue
        parsed = numbers.parse_scores(column, layout.decimal, commas)
        if parsed.is_worded or (parsed.n_unreadable and not is_secret(name)):
            found.attributes[name] = rows.labels(name)
        if not parsed.n_unreadable:
            found.values[numeric.get(name, name)] = parsed.values
            if unit := units.get(name, "%" if parsed.has_percent_signs else None):
                found.units[numeric.get(name, name)] = unit
        elif name in wanted:
            raise _bad_cell(rows, name, parsed, "")
        elif parsed.n_read >= parsed.n_unreadable:
            broken[name] = parsed
    has_no_other = all(name in RESOURCES for name in found.values)
    for name, parsed in broken.items():
        is_needed = not layout.scores and (has_no_other or name == "score" or parsed.is_ambiguous)
        if is_needed or layout.models_from == "columns":
            raise _bad_cell(rows, name, parsed, f" If the column holds labels, say so (--attribute {name}).")
        found.not_compared[name] = f"at {rows.locate(parsed.first_unreadable)} of {rows.source}, {parsed.problem}"
    with_commas = layout.decimal == "," or commas
    for name in (*roles.truths, *(name for name in predictions if name in rows.table.column_names)):
        is_text = "text" in predictions.values()
        found.attributes[name] = rows.labels(name) if is_text else normalised(rows.labels(name), with_commas)
        if kind := predictions.get(name):
            found.values[name], found.units[name] = stand_in_scores(found.attributes[name], kind), kind
    if roles.truths:
        found.attributes[TRUTH] = found.attributes[roles.truths[0]]
    found.attributes = {name: labels for name, labels in found.attributes.items() if name not in numeric}
    return found


def _bad_cell(rows: Rows, name: str, parsed: numbers.Parsed, fix: str) -> InputError:
    if not parsed.n_read:
        fix += " If its words are grades, give each a score (--grade WORD=NUMBER, or `grades:` in the plan)."
    return InputError(rows.source, f"in column '{name}', {parsed.problem}.{fix}", rows.locate(parsed.first_unreadable))
