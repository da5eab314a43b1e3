"""Eval files in, runs out."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache
from typing import Any

import duckdb

from evalpair import database
from evalpair.errors import EvalpairError, InputError
from evalpair.plan import Layout
from evalpair.readers import limits
from evalpair.readers.assemble import Reading
from evalpair.readers.credentials import masked
from evalpair.readers.harnesses.inspect_ai import read_inspect
from evalpair.readers.harnesses.lm_eval import read_lm_eval
from evalpair.readers.harnesses.promptfoo import read_promptfoo
from evalpair.readers.harnesses.retrieval import read_retrieval
from evalpair.readers.recognise import recognise, suffix_of
from evalpair.readers.sources import Source, find_sources
from evalpair.readers.tables.columnar import open_frame, open_parquet
from evalpair.readers.tables.delimited import open_delimited
from evalpair.readers.tables.grid import Grid
from evalpair.readers.tables.json_rows import open_json
from evalpair.readers.tables.roles import id_candidates
from evalpair.readers.tables.runs import read_grid
from evalpair.readers.tables.spreadsheet import open_spreadsheet
from evalpair.readers.text import head_of
from evalpair.run import CLUSTER, UNKNOWN_DATASET, Run, Unreadable, find_attribute

__all__ = ["NAMES_ITS_DATASETS", "Reading", "Source", "find_sources", "read_frame", "read_source"]

NAMES_ITS_DATASETS = ("lm_eval", "inspect")


def read_source(source: Source, general: Layout, options: Layout) -> Reading:
    """Bad input is part of the result. Sidecar files override `general`, and `options` override both."""
    dataset = options.dataset or source.dataset
    try:
        layout = source.layout(general, options)
        dataset = layout.dataset or dataset
        if source.path.stat().st_size > limits.FILE_BYTES:
            raise InputError(source.path, f"it is larger than the limit of {limits.size(limits.FILE_BYTES)}.")
        format = layout.format or recognise(source.path) or "csv"
        if format == "inspect" and not layout.dataset:
            dataset = UNKNOWN_DATASET  # the log names its task, and its file name only resembles that
        with _database().cursor() as connection:
            reading = _read(connection, source, layout, dataset, format)
        return Reading([_declared(run, layout) for run in reading.runs], reading.unreadable)
    except EvalpairError as error:
        message = str(error)
    except (PermissionError, FileNotFoundError, IsADirectoryError) as error:
        message = f"{source.path}: {error.strerror}."
    return Reading(unreadable=[Unreadable(masked(str(source.path)), masked(dataset), masked(message), source.groups)])


def read_frame(frame: Any, name: str, dataset: str, layout: Layout) -> Reading:
    with _database().cursor() as connection:
        return Reading(
            [
                _declared(run, layout)
                for run in read_grid(open_frame(connection, frame, name), layout, dataset, "memory")
            ]
        )


def _read(connection: duckdb.DuckDBPyConnection, source: Source, layout: Layout, dataset: str, format: str) -> Reading:
    path = source.path
    if format == "lm_eval":
        return read_lm_eval(path, layout, dataset, needs_results=bool(source.root) and not layout.format)
    if format == "inspect":
        return read_inspect(path, layout, is_archive=not _is_json(source))
    if format == "promptfoo":
        return read_promptfoo(path, layout, dataset, is_lines=suffix_of(path) in (".jsonl", ".ndjson"))
    if format in ("trec_eval", "ir_measures", "pytrec_eval"):
        return read_retrieval(connection, path, dataset, format, _is_json(source))
    with _open_table(connection, source, layout, format) as grid:
        return Reading(read_grid(grid, layout, dataset, format))


def _open_table(
    connection: duckdb.DuckDBPyConnection, source: Source, layout: Layout, format: str
) -> AbstractContextManager[Grid]:
    if format == "parquet":
        return open_parquet(connection, source.path)
    if format == "xlsx":
        return nullcontext(open_spreadsheet(connection, source.path, layout.sheet, id_candidates(layout)))
    if format in ("json", "jsonl"):
        return open_json(connection, source.path, layout.encoding, lines=format == "jsonl")
    return open_delimited(connection, source.path, layout.encoding, id_candidates(layout))


def _declared(run: Run, layout: Layout) -> Run:
    """Adds what the user has said about the run to what the file says."""
    attributes = run.attributes
    if layout.columns.cluster and run.format in (*NAMES_ITS_DATASETS, "promptfoo"):
        if not (name := find_attribute(layout.columns.cluster, attributes)):
            raise InputError(run.source, f"it has no field '{layout.columns.cluster}' to use as cluster.")
        attributes = attributes | {CLUSTER: attributes[name]}
    return replace(
        run,
        source=masked(run.source),
        dataset=masked(layout.dataset or run.dataset),
        settings=run.settings | layout.settings,
        attributes=attributes,
    )


def _is_json(source: Source) -> bool:
    return head_of(source.path).lstrip().startswith("{")


@cache
def _database() -> duckdb.DuckDBPyConnection:
    return database.connect()
