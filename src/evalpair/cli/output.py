"""JSON for programs."""

from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from evalpair.tables import Tables


def view_rows(tables: "Tables") -> dict[str, Any]:
    """The rows of every view except `deltas`, which has a row for each unit."""
    return {view: table.to_pylist() for view, table in tables.items() if view != "deltas"}


def print_json(value: Any) -> None:
    from evalpair.json_text import to_json

    click.echo(to_json(value).encode())
