"""JSON for programs."""

import json
import math
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from evalpair.tables import Tables


def view_rows(tables: "Tables") -> dict[str, Any]:
    """Every view but `deltas`, which has a row for each unit."""
    return {view: table.to_pylist() for view, table in tables.items() if view != "deltas"}


def print_json(value: Any) -> None:
    click.echo(json.dumps(_plain(value), allow_nan=False))


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, date):
        return value.isoformat()
    return value if value is None or isinstance(value, str | int) else str(value)
