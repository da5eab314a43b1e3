"""Which of a table's columns plays which role."""

from collections.abc import Collection
from dataclasses import dataclass

from evalpair.errors import InputError, suggestion
from evalpair.phrases import listing
from evalpair.plan import Columns, Layout
from evalpair.readers.tables.grid import header_name

_DEFAULT_IDS = ("id", "unit_id")


@dataclass(frozen=True)
class Roles:
    ids: list[str]
    columns: dict[str, str]  # role -> column, for the roles that the table fills

    @property
    def is_long(self) -> bool:
        return "metric" in self.columns


def id_candidates(layout: Layout) -> list[str]:
    return [*map(header_name, layout.columns.id or _DEFAULT_IDS)]


def assign_roles(source: str, headers: Collection[str], layout: Layout) -> Roles:
    named = {role: header_name(name) for role, name in layout.columns if role != "id" and name}
    ids = [header_name(name) for name in layout.columns.id or []]
    for role, name in [*(("id", name) for name in ids), *named.items()]:
        if name not in headers:
            fix = suggestion(name, headers) or f" Its columns are: {listing([*headers], 20)}."
            raise InputError(source, f"it has no column '{name}' to use as {role}.{fix}")
    ids = ids or [name for name in _DEFAULT_IDS if name in headers][:1]
    if not ids:
        raise InputError(
            source,
            "no column is called `id`, and rows are never paired by position. Name the one that identifies a unit "
            f"(--id, or `columns: {{id: ...}}` in the plan), or the file's --format. "
            f"Its columns are: {listing([*headers], 20)}.",
        )
    taken = {*named.values(), *ids, *map(header_name, layout.attributes)}
    columns = {role: role for role in Columns.model_fields if role in headers and role not in taken | {"id"}}
    columns |= named
    if "cluster" in headers:
        columns.setdefault("cluster", "cluster")
    if "metric" in columns and "value" not in columns and "score" in headers:
        columns["value"] = "score"
    if "metric" not in columns or "value" not in columns:
        columns = {role: name for role, name in columns.items() if role not in ("metric", "value")}
    return Roles(ids, columns)
