"""Which of a table's columns plays which role."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from evalpair.errors import InputError, suggestion
from evalpair.phrases import listing
from evalpair.plan import Columns, Layout
from evalpair.readers.tables.failures import holds_messages
from evalpair.readers.tables.grades import Grades
from evalpair.readers.tables.grid import INPUT_HASH, header_name
from evalpair.readers.tables.numbers import looks_like_a_score
from evalpair.readers.tables.rows import Rows
from evalpair.readers.tables.truths import TRUTH_NAMES

_DEFAULT_IDS = ("id", "unit_id")
_KEY_ROLES = ("repeat", "model", "metric", "dataset")
_FOUND_BY_CONTENT = ("error", "truth")


@dataclass(frozen=True)
class Roles:
    ids: list[str]
    columns: dict[str, str]  # role -> column, for the roles that the table fills
    possible_ids: Sequence[str] = ()  # where no column is the id by name or declaration
    errors: Sequence[str] = ()  # several where the error is a nested object
    truths: Sequence[str] = ()  # the first is the one compared between runs
    graded: Sequence[str] = ()

    @property
    def is_long(self) -> bool:
        return "metric" in self.columns

    @property
    def taken(self) -> set[str]:
        return {INPUT_HASH, *self.ids, *self.columns.values(), *self.errors, *self.truths}


def is_named_like_an_id(name: str) -> bool:
    return bool(re.fullmatch(r".+_id|qid", name))


def header_position(lines: Sequence[Sequence[str]], layout: Layout) -> int | None:
    """The first line that names the id column, or else a column that may be the id."""
    ids = [*map(header_name, layout.columns.id or _DEFAULT_IDS)]
    names = [[*map(header_name, line)] for line in lines]
    exact = next((place for place, line in enumerate(names) if any(name in ids for name in line)), None)
    if layout.columns.id or (exact is not None and not any(map(looks_like_a_score, lines[exact]))):
        return exact
    return next((place for place, line in enumerate(names[:exact]) if any(map(is_named_like_an_id, line))), exact)


def assign_roles(source: str, headers: Collection[str], layout: Layout) -> Roles:
    """The roles that the header settles."""
    named = {role: header_name(name) for role, name in layout.columns if role != "id" and name}
    if layout.truth:
        named["truth"] = header_name(layout.truth_file.name if layout.truth_file else layout.truth)
        if layout.truth_file and named["truth"] not in headers:
            raise InputError(
                source,
                f"it is a table, so its right answers go in a column (--truth COLUMN), not in {layout.truth_file}. "
                "A file of references goes with plain text or with `id<TAB>text` that has no header, and qrels with a "
                "TREC run.",
            )
    ids = [header_name(name) for name in layout.columns.id or []]
    for role, name in [*(("id", name) for name in ids), *named.items()]:
        if name not in headers:
            fix = suggestion(name, headers) or f" Its columns are: {listing([*headers], 20)}."
            raise InputError(source, f"it has no column '{name}' to use as {role}.{fix}")
    ids = ids or [name for name in _DEFAULT_IDS if name in headers][:1]
    taken = {*named.values(), *ids, *map(header_name, layout.attributes)}
    taken |= {"status"} & set(map(header_name, layout.scores))
    unavailable = {*taken, "id", *_FOUND_BY_CONTENT}
    columns = {role: role for role in Columns.model_fields if role in headers and role not in unavailable}
    columns |= named
    if "cluster" in headers:
        columns.setdefault("cluster", "cluster")
    if "metric" in columns and "value" not in columns and "score" in headers:
        columns["value"] = "score"
    if "metric" not in columns or "value" not in columns:
        columns = {role: name for role, name in columns.items() if role not in ("metric", "value")}
    return Roles(
        ids, columns, [name for name in headers if not ids and is_named_like_an_id(name) and name not in taken]
    )


def settle_roles(rows: Rows, roles: Roles, layout: Layout) -> Roles:
    """Adds the roles that depend on what the cells hold. `ids` stays empty if the user has to be asked."""
    if not roles.ids and len(unique := unique_ids(rows, roles)) == 1:
        roles = replace(roles, ids=unique)
    if roles.ids and not _holds_several_models(rows, roles, layout):
        roles = replace(roles, columns={role: name for role, name in roles.columns.items() if role != "model"})
    unavailable = roles.taken | set(map(header_name, layout.attributes))
    free = [name for name in rows.table.column_names if name not in unavailable]
    unclaimed = [name for name in free if name not in map(header_name, layout.scores)]
    errors = [name for name in unclaimed if name.partition(".")[0] == "error"]
    if not any(holds_messages(rows.labels(name)) for name in errors):
        errors = []
    grades = Grades(layout.grades)
    gradable = [roles.columns["value"]] if roles.is_long else [name for name in free if name not in errors]
    graded = [
        name
        for name in gradable
        if name not in map(header_name, layout.predictions) and layout.grades and grades.occur_in(rows.labels(name))
    ]
    truths = [name for name in TRUTH_NAMES if name in unclaimed and name not in graded]
    declared = {role: [roles.columns[role]] if role in roles.columns else [] for role in _FOUND_BY_CONTENT}
    return replace(roles, errors=declared["error"] + errors, truths=declared["truth"] + truths, graded=graded)


def unique_ids(rows: Rows, roles: Roles) -> list[str]:
    keys = [roles.columns[role] for role in _KEY_ROLES if role in roles.columns]
    filled = [name for name in roles.possible_ids if not rows[name].null_count]
    return [name for name in filled if rows.n_distinct([name, *keys]) == len(rows.table)]


def id_question(headers: Collection[str], unique: Sequence[str] = ()) -> str:
    choices = f"{listing(unique, 20)} would each do" if unique else f"Its columns are: {listing([*headers], 20)}"
    return (
        "no column is called `id`, and rows are never paired by position. Name the one that identifies a unit "
        f"(--id COLUMN, or `columns: {{id: ...}}` in the plan), or the file's --format. {choices}."
    )


def _holds_several_models(rows: Rows, roles: Roles, layout: Layout) -> bool:
    """Unless a unit recurs under several models, an undeclared column may just record where a router sent it."""
    if "model" not in roles.columns or layout.columns.model:
        return "model" in roles.columns
    model, unit = roles.columns["model"], [*roles.ids, *filter(None, [roles.columns.get("dataset")])]
    return len(rows[model].drop_null().unique()) > 1 and rows.n_distinct(unit) < rows.n_distinct([*unit, model])
