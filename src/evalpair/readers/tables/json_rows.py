"""JSON Lines and JSON arrays of objects. Nested fields become columns with dotted names."""

import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from evalpair.database import glob_literal, literal
from evalpair.errors import InputError
from evalpair.readers import limits
from evalpair.readers.assemble import Locate
from evalpair.readers.documents import load_document, parse
from evalpair.readers.reader import ReadRequest
from evalpair.readers.tables.grid import Grid, name_columns
from evalpair.readers.tables.table_reader import TableReader
from evalpair.readers.text import LineGauge, head_of, json_chunks, spooled

Fields = Mapping[str, tuple[str, ...]]

_FAILURE = re.compile("(error|failure|exception|timeout)s?|failed|skipped|status", re.IGNORECASE)


class JsonReader(TableReader):
    format = "json"
    suffixes = (".json",)

    def open(self, connection: duckdb.DuckDBPyConnection, request: ReadRequest) -> AbstractContextManager[Grid]:
        return _open(connection, request.path, request.layout.encoding, lines=False)


class JsonLinesReader(TableReader):
    format = "jsonl"
    suffixes = (".jsonl", ".ndjson")

    def open(self, connection: duckdb.DuckDBPyConnection, request: ReadRequest) -> AbstractContextManager[Grid]:
        return _open(connection, request.path, request.layout.encoding, lines=True)


@contextmanager
def _open(connection: duckdb.DuckDBPyConnection, path: Path, encoding: str, lines: bool) -> Iterator[Grid]:
    opening = head_of(path).lstrip()[:1]
    if not opening:
        raise InputError(path, "it is empty. Write one JSON object for each unit.")
    lines = lines and opening != "["
    layout = "newline_delimited" if lines else "array" if opening == "[" else "unstructured"
    chunks = json_chunks(path, encoding, limits.DOCUMENT_BYTES if layout == "unstructured" else limits.FILE_BYTES)
    gauge = LineGauge(path)
    with spooled(gauge.measure(chunks) if lines else chunks) as text:
        # DuckDB allocates its buffers by this size, whatever the file holds.
        largest = gauge.longest if lines else text.stat().st_size + 1
        records = connection.sql(
            f"FROM read_json_objects({glob_literal(text)}, format = '{layout}', hive_partitioning = false,"
            f" maximum_object_size = {min(largest, limits.RECORD_BYTES) if layout == 'array' else largest})"
        )
        if layout == "array" and not _is_closed(text):  # DuckDB takes an array that was cut between records
            raise _malformed(path, text, encoding, lines, "the array is never closed")

        def locate(row: int) -> str:
            return f"line {next(islice(_lines(text), row, None))[0]}" if lines else f"record {row + 1}"

        try:
            records, fields = _discover(path, records, locate, may_wrap=layout == "unstructured")
            columns = {name: f"fields[{position}]" for position, name in enumerate(fields, 1)}
            pointers = ", ".join(map(_pointer, fields.values()))
            extracted = records.project(f"json_extract_string(json, [{pointers}]) AS fields")
            yield Grid(str(path), [extracted], columns, locate, decimal=".")
        except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
            raise _malformed(path, text, encoding, lines, str(error)) from None


def _discover(
    path: Path, records: duckdb.DuckDBPyRelation, locate: Locate, may_wrap: bool
) -> tuple[duckdb.DuckDBPyRelation, Fields]:
    structure = _structure(path, records)
    if may_wrap and isinstance(structure, dict) and records.aggregate("count(*)").fetchall() == [(1,)]:
        records = _unwrapped(path, records, structure)
        structure = _structure(path, records)
    if not isinstance(structure, dict):
        kinds = [bool(kind) for (kind,) in records.project("json_type(json) = 'OBJECT' AND json <> '{}'").fetchall()]
        place = locate(kinds.index(False)) if False in kinds else ""
        raise InputError(path, "expected a JSON object for each unit, with its id and scores.", place)
    leaves = [keys for keys, _ in _leaves(path, structure)]
    return records, name_columns(path, [".".join(keys) for keys in leaves], leaves)


class _Collection(NamedTuple):
    keys: tuple[str, ...]
    is_list: bool
    fields: set[str]


def _unwrapped(path: Path, whole: duckdb.DuckDBPyRelation, structure: dict[str, Any]) -> duckdb.DuckDBPyRelation:
    """The rows inside one object, which holds them as a list or keyed by id."""
    found = list(_collections(structure, ()))
    # Keyed objects beside a list are summaries, unless they are like its rows or hold its failures.
    if listed := {field for one in found if one.is_list for field in one.fields}:
        found = [one for one in found if one.fields & listed or _FAILURE.fullmatch(one.keys[-1])]
    if len(found) > 1:
        names = ", ".join(".".join(one.keys) for one in found)
        raise InputError(path, f"it holds several collections of objects ({names}). Keep the one with the results.")
    for keys, is_list, fields in found:
        if not keys and ("id" in structure or "0" in fields or len(fields) > max(15, 5 * len(structure))):
            problem = 'it seems to hold an object for each column. Save a list of rows (in pandas, orient="records").'
            raise InputError(path, problem)
        inner = f"json_extract(json, {_pointer(keys)})" if keys else "json"
        if is_list:
            return whole.project(f"unnest({inner}::JSON[]) AS json")
        entries = whole.project(f"unnest(map_entries({inner}::MAP(VARCHAR, JSON))) AS entry")
        return entries.project(
            "json_merge_patch(json_object('id', entry.key), entry.value) AS json"
        )  # its own id is kept
    return whole


def _collections(node: Any, keys: tuple[str, ...]) -> Iterator[_Collection]:
    if isinstance(node, list) and isinstance(node[0], dict):
        yield _Collection(keys, True, set(node[0]))
    elif isinstance(node, dict) and len(keys) < limits.NESTING:
        if fields := _common_fields(list(node.values())):
            yield _Collection(keys, False, fields)
        else:
            for key, member in node.items():
                yield from _collections(member, (*keys, key))


def _common_fields(members: list[Any]) -> set[str]:
    """The fields that these objects share, if they are rows. A failed unit may hold nothing but its error."""
    if not all(isinstance(member, dict) for member in members):
        return set()
    answered = [set(member) for member in members if not all(map(_FAILURE.fullmatch, member))]
    rows = answered if len(answered) > 1 else [*map(set, members)]
    return set.intersection(*rows) if len(rows) > 1 else set()


def _structure(path: Path, records: duckdb.DuckDBPyRelation) -> Any:
    """Every key of every record. Only the names are used: DuckDB's types would be guesses."""
    shapes = records.project("json_structure(json) AS shape").distinct()
    merged: Any = None
    try:
        for (shape,) in shapes.order("shape").fetchall():
            record = parse(shape or "null", path, "")
            if not isinstance(record, dict):
                return None
            merged = _merge(merged, record)
    except RecursionError:
        raise limits.too_deep(path) from None
    return merged or None


def _merge(known: Any, found: Any) -> Any:
    if isinstance(known, dict) and isinstance(found, dict):
        return known | {key: _merge(known.get(key), value) for key, value in found.items()}
    if known in (None, "NULL") or found == "NULL":
        return found if known in (None, "NULL") else known
    # Numbers keep a field as one column, where an object among them is an error. Objects outrank text and lists.
    return max(
        known,
        found,
        key=lambda kind: 1 if isinstance(kind, dict) else 0 if kind == "VARCHAR" or isinstance(kind, list) else 2,
    )


def _leaves(
    path: Path, structure: dict[str, Any], above: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Any]]:
    if len(above) >= limits.NESTING:
        raise limits.too_deep(path)
    for key, kind in structure.items():
        if isinstance(kind, dict):
            yield from _leaves(path, kind, (*above, key))
        else:
            yield (*above, key), kind


def _pointer(keys: tuple[str, ...]) -> str:
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys))


def _is_closed(text: Path) -> bool:
    with text.open("rb") as stream:
        stream.seek(max(0, text.stat().st_size - 2**16))
        return stream.read().rstrip().endswith(b"]")


def _lines(text: Path) -> Iterator[tuple[int, bytes]]:
    with text.open("rb") as stream:
        yield from ((number, line) for number, line in enumerate(stream, 1) if line.strip())


def _malformed(path: Path, text: Path, encoding: str, lines: bool, message: str) -> InputError:
    """DuckDB's positions are approximate, so the text is parsed again to find the line."""
    if "maximum_object_size" in message:
        record, document = limits.size(limits.RECORD_BYTES), limits.size(limits.DOCUMENT_BYTES)
        return InputError(path, f"a record is larger than the limit of {record} ({document} for a whole document).")
    try:
        if lines:
            for number, line in _lines(text):
                parse(line, path, f"line {number}")
        else:
            load_document(path, lambda _: None, encoding)
    except InputError as error:
        return error
    return InputError(path, f"not valid JSON: {message.splitlines()[0].replace(str(text), path.name)}")
