"""The record as JSON, the queue as CSV, and the choice among a report's formats."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from evalpair.errors import EvalpairError
from evalpair.json_text import to_json
from evalpair.report.dossier import Dossier
from evalpair.report.markdown import record_markdown
from evalpair.report.record import swap_record
from evalpair.tables import Row
from evalpair.views import COMPARISON_VIEWS

FORMATS = ("html", "md", "json")
# A spreadsheet would run the first kind as a formula, and turn the others into another number or a date.
_NOT_LEFT_AS_TEXT = re.compile(
    r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]|(0\d+|\d{12,}|\d*\.\d*0|[\d.]+e[+-]?\d+|\d+([-/:]\d+)+)$",
    re.IGNORECASE,
)


def format_of(path: Path) -> str:
    suffix = {"htm": "html", "markdown": "md"}.get(path.suffix[1:].lower(), path.suffix[1:].lower())
    if suffix not in FORMATS:
        raise EvalpairError(f"{path}: a report's name must end in .html, .md or .json.")
    if not path.parent.is_dir():
        raise EvalpairError(f"{path}: its folder doesn't exist.")
    return suffix


def render(dossiers: Sequence[Dossier], format: str) -> str:
    if format == "html":
        from evalpair.report.pages import report_page  # Matplotlib is slow to import

        return report_page(dossiers)
    if format == "md":
        return "\n".join(map(record_markdown, dossiers))
    records = [*map(_record_fields, dossiers)]
    return to_json(records[0] if len(records) == 1 else records) + "\n"


def queue_csv(entries: Sequence[Row]) -> str:
    stream = io.StringIO()
    stream.write("\N{ZERO WIDTH NO-BREAK SPACE}")  # Excel takes a file without this mark for a legacy encoding
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(COMPARISON_VIEWS["inspection_queue"].columns)
    for entry in (entry | {"slices": "; ".join(entry["slices"] or [])} for entry in entries):
        writer.writerow(
            "'" + cell if isinstance(cell, str) and _NOT_LEFT_AS_TEXT.match(cell) else cell for cell in entry.values()
        )
    return stream.getvalue()


def _record_fields(dossier: Dossier) -> Row:
    tables = ("decisions", "gates", "results", "sensitivity", "costs", "slices", "flags", "checks")
    return {
        "record": {entry.key: entry.lines for entry in swap_record(dossier)},
        "plan": dossier.plan.model_dump(mode="json", exclude_defaults=True),
        "runs": dossier.runs,
        "signatures": dossier.signatures,
    } | {view: dossier.views[view] for view in tables}
