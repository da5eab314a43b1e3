"""Which files hold raw outputs. What is asked for decides that, since any file at all could be a model's text."""

from pathlib import Path

from evalpair.plan import Layout
from evalpair.readers.outputs.texts import IdTextReader, TextLinesReader
from evalpair.readers.outputs.trec_files import is_trec_run
from evalpair.readers.outputs.trec_runs import TrecRunReader
from evalpair.readers.reader import Preview
from evalpair.readers.tables.grid import header_name
from evalpair.readers.tables.roles import is_named_like_an_id

_NEVER_PLAIN_TEXT = (".csv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xlsm", ".eval", ".md")


def format_of_outputs(path: Path, layout: Layout) -> str | None:
    """None for a table or a harness's file."""
    file = Preview(path)
    if is_trec_run(file):
        return TrecRunReader.format
    if not (layout.truth_file and layout.text_predictions) or file.suffix in _NEVER_PLAIN_TEXT:
        return None
    if _has_header(file, layout):
        return None
    return IdTextReader.format if "\t" in Preview(layout.truth_file).head else TextLinesReader.format


def _has_header(file: Preview, layout: Layout) -> bool:
    names = [header_name(name) for name in next(iter(file.plain_lines), "").split("\t")]
    ids = {"id", *map(header_name, layout.columns.id or [])}
    return len(names) > 1 and (is_named_like_an_id(names[0]) or not ids.isdisjoint(names))
