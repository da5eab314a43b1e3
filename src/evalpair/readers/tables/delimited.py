"""CSV and TSV, read as text with a stated dialect: DuckDB's own guessing corrupts eval files."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import duckdb

from evalpair.database import glob_literal, literal
from evalpair.errors import InputError
from evalpair.phrases import count
from evalpair.readers import limits
from evalpair.readers.tables.grid import TITLE_LINES, Grid, header_name, name_columns, refuse_rows_above
from evalpair.readers.tables.stray_quotes import first_swallowing_line
from evalpair.readers.text import LineGauge, byte_chunks, spooled, text_chunks

DELIMITERS = ",\t;|"


@dataclass(frozen=True)
class _Header:
    names: list[str]
    delimiter: str
    last_line: int


@contextmanager
def open_delimited(
    connection: duckdb.DuckDBPyConnection, path: Path, encoding: str, id_columns: Collection[str]
) -> Iterator[Grid]:
    csv.field_size_limit(limits.RECORD_BYTES)
    chunks = text_chunks(path, encoding)
    lines = list(io.StringIO(next(chunks, "")))
    header = _find_header(path, lines, id_columns)
    fields = [f"f{position}" for position in range(len(header.names))]
    gauge = LineGauge(path)
    with spooled(
        _without_empty_rows(gauge.measure(chain(["".join(lines[header.last_line :])], chunks)), header)
    ) as body:
        if gauge.last_character == header.delimiter:
            _refuse_a_cut_last_row(path, body, header)
        n_lines = 0
        if gauge.has_quotes:
            n_lines = sum(chunk.count(b"\n") for chunk in byte_chunks(body)) - (gauge.last_character == "\n")
            _guard_the_end(body, header)
        # Small buffers save memory, but a quoted value may run over any number of lines.
        longest = min(limits.RECORD_BYTES if gauge.has_quotes else gauge.longest, body.stat().st_size + 2**10)
        # Rejected rows aren't asked for: with `store_rejects`, a row longer than the buffer vanishes unreported.
        # The parallel reader gives up on valid files whose rows are a few thousand characters long.
        relation = connection.sql(
            f"FROM read_csv({glob_literal(body)}, auto_detect = false, header = false, strict_mode = true,"
            f" delim = {literal(header.delimiter)}, quote = '\"', escape = '\"', new_line = '\\n',"
            f" columns = {dict.fromkeys(fields, 'VARCHAR')}, max_line_size = {longest},"
            f" buffer_size = {max(longest, 2**16) + 2**10}, hive_partitioning = false, parallel = false)"
        )

        def locate(row: int) -> str:
            return f"line {next(islice(_records(path, body, header), row, None))}"

        def check_count(n_rows: int) -> None:
            if n_rows < n_lines:
                _refuse_swallowed_rows(path, body, header)

        try:
            yield Grid(str(path), relation, name_columns(path, header.names, fields), locate, check_count=check_count)
        except (duckdb.InvalidInputException, duckdb.NotImplementedException) as error:
            raise _malformed(path, body, header, str(error).splitlines()[0]) from None


def _without_empty_rows(chunks: Iterable[str], header: _Header) -> Iterator[str]:
    """Blanks the lines that hold only spaces and delimiters, which DuckDB would call ragged."""
    empty_row = re.compile(f"\\n[ \\t{re.escape(header.delimiter)}]+(?=\\n)")
    tail, quotes = "\n", 0
    for chunk in chain(chunks, ["\n"]):
        text = tail + chunk
        end, start = max(0, text.rfind("\n")), 0
        for found in empty_row.finditer(text):
            quotes += text.count('"', start, found.start())
            yield text[start : found.end() if quotes % 2 else found.start() + 1]
            start = found.end()
        quotes += text.count('"', start, end)
        yield text[start:end]
        tail = text[end:]


def _guard_the_end(body: Path, header: _Header) -> None:
    """DuckDB drops whatever follows a quote that never closes. This row is empty, but inside one it is an error."""
    with body.open("a", encoding="utf-8", newline="") as stream:
        stream.write('\n"\N{NO-BREAK SPACE}"' + header.delimiter * (len(header.names) - 1) + "\n")


def _find_header(path: Path, lines: list[str], id_columns: Collection[str]) -> _Header:
    """The first line that names the id column. Anything above it is a title."""
    if any("\0" in line for line in lines[:TITLE_LINES]):
        raise InputError(path, "it holds NUL bytes, so it is binary, damaged or UTF-16 without a byte-order mark.")
    headers = []
    for start in range(min(len(lines), TITLE_LINES)):
        for delimiter in DELIMITERS:
            reader = csv.reader(lines[start : start + 10], delimiter=delimiter, skipinitialspace=True)
            names = next(reader)
            while names and not names[-1].strip():
                names.pop()
            headers.append(_Header(names, delimiter, start + reader.line_num))
            if len(names) > 1 and any(header_name(name) in id_columns for name in names):
                refuse_rows_above(path, csv.reader(lines[:start], delimiter=delimiter), len(names), "line")
                return headers[-1]
    if not any(header.names for header in headers):
        raise InputError(path, "it is empty. A table needs a header and a row for each unit.")
    # Without an id column the table is refused later, with this line's columns as the choices.
    return max(headers, key=lambda header: len(header.names))


def _records(path: Path, body: Path, header: _Header) -> Iterator[int]:
    """The first line of each non-empty record. Slow, so it runs only to place an error."""
    width = len(header.names)
    with body.open(encoding="utf-8", newline="") as stream:
        reader = csv.reader(stream, delimiter=header.delimiter, skipinitialspace=True)
        line = header.last_line  # the body opens with a blank line in the header's place
        try:
            for record in reader:
                if any(field.strip() for field in record):
                    if len(record) < width or any(record[width:]):
                        raise InputError(
                            path,
                            f"the row has {count(len(record), 'field')} and the header names {width}. Complete or "
                            f"remove the row, and put quotes around any value that holds {header.delimiter!r}.",
                            f"line {line}",
                        )
                    yield line
                line = header.last_line + reader.line_num
        except csv.Error:
            limit = limits.size(limits.RECORD_BYTES)
            raise InputError(path, f"the row is longer than the limit of {limit}.", f"line {line}") from None


def _refuse_a_cut_last_row(path: Path, body: Path, header: _Header) -> None:
    """A copy can stop just before the last value, which would then pass for a missing result."""
    with body.open(encoding="utf-8", newline="") as stream:
        ends = [
            record[-1]
            for record in csv.reader(stream, delimiter=header.delimiter)
            if len(record) == len(header.names) and any(record)
        ]
    if len(ends) > 1 and all(ends[:-1]) and not ends[-1]:
        raise InputError(
            path, "it stops before its last value. Copy it again, or end it with a newline if it is whole."
        )


def _refuse_swallowed_rows(path: Path, body: Path, header: _Header) -> None:
    if (line := first_swallowing_line(body, header.delimiter, len(header.names))) is not None:
        raise InputError(
            path,
            "a quote here opens a value that swallows the next lines, which look like rows. Put quotes around each "
            'value that holds one, writing it as "", or save the table as JSON Lines or Parquet.',
            f"line {header.last_line + line}",
        )


def _malformed(path: Path, body: Path, header: _Header, message: str) -> InputError:
    for _ in _records(path, body, header):
        pass  # it raises at a ragged row
    with body.open(encoding="utf-8", newline="") as stream:
        reader = csv.reader(stream, delimiter=header.delimiter, skipinitialspace=True, strict=True)
        lines_read = 0
        try:
            for _ in reader:
                lines_read = reader.line_num
        except csv.Error:
            problem = 'a quoted value doesn\'t end at its closing quote. Close it, and write a quote inside it as "".'
            return InputError(path, problem, f"line {header.last_line + lines_read}")
    if found := re.search(r"Error on Line: (\d+)", message):  # DuckDB doesn't count the lines inside a value
        problem = "a row has a stray quote or space. Quote each value that holds a quote, with no space around it."
        return InputError(path, problem, f"line {header.last_line + int(found[1]) - 1} or soon after")
    return InputError(path, f"it isn't valid CSV: {message}")
