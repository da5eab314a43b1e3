"""Excel workbooks."""

import re
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime, time
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from evalpair.errors import InputError
from evalpair.phrases import listing
from evalpair.readers import limits
from evalpair.readers.archives import open_archive
from evalpair.readers.reader import ReadRequest
from evalpair.readers.tables.grid import TITLE_LINES, Grid, header_name, name_columns, refuse_rows_above
from evalpair.readers.tables.roles import id_candidates
from evalpair.readers.tables.table_reader import TableReader
from evalpair.readers.text import unzipped


class WorkbookReader(TableReader):
    format = "xlsx"
    suffixes = (".xlsx", ".xlsm")

    def open(self, connection: duckdb.DuckDBPyConnection, request: ReadRequest) -> AbstractContextManager[Grid]:
        return nullcontext(_grid(connection, request.path, request.layout.sheet, id_candidates(request.layout)))


def _grid(connection: duckdb.DuckDBPyConnection, path: Path, sheet: str | None, id_columns: Collection[str]) -> Grid:
    sheets = _read_sheets(path, sheet)
    headers = {name: _header_row(rows, id_columns) for name, rows in sheets.items()}
    tables = [name for name, position in headers.items() if position is not None] or [*sheets][:1]
    if len(tables) != 1:
        raise InputError(
            path, f"name the sheet to read with --sheet. These hold tables: {listing(tables, 20) or 'none'}."
        )
    rows, start = sheets[tables[0]], headers[tables[0]] or 0
    refuse_rows_above(
        path, ([cell for cell in row if cell] for row in rows[:start]), sum(map(bool, rows[start])), "row"
    )
    numbers = [number for number, row in enumerate(rows, 1) if number > start + 1 and any(row)]
    used = [position for position, column in enumerate(zip(*rows[start:], strict=True)) if any(column)]
    cells = {
        f"f{position}": pa.array([rows[number - 1][position] for number in numbers], pa.string()) for position in used
    }
    columns = name_columns(path, [rows[start][position] for position in used], list(cells))
    return Grid(str(path), [connection.from_arrow(pa.table(cells))], columns, lambda row: f"row {numbers[row]}")


def _read_sheets(path: Path, wanted: str | None) -> dict[str, list[list[str]]]:
    _check_size(path)
    try:
        with unzipped(path) as plain, plain.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            if wanted and wanted not in workbook.sheet_names:
                raise InputError(
                    path, f"it has no sheet '{wanted}'. Its sheets are {listing(workbook.sheet_names, 20)}."
                )
            names = [wanted] if wanted else workbook.sheet_names
            sheets = {
                name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                for name in names
            }
    except CalamineError as error:
        raise InputError(path, f"not a whole workbook ({error}). Save or copy it again.") from None
    texts = {name: [[*map(_text, row)] for row in rows] for name, rows in sheets.items()}
    return {name: rows for name, rows in texts.items() if any(map(any, rows))}


def _check_size(path: Path) -> None:
    """A sheet is held as a full rectangle, so one stray cell far away could take all the memory."""
    with open_archive(path) as archive:
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            with archive.open(name) as member:
                corner = re.search(rb'<dimension ref="[A-Z\d]*?:?([A-Z]+)(\d+)"', member.read(4096))
            width = sum(26**place * (letter - 64) for place, letter in enumerate(reversed(corner[1]))) if corner else 0
            if corner and width * int(corner[2]) > limits.SHEET_CELLS:
                raise InputError(
                    path, f"a sheet spans more than the limit of {limits.SHEET_CELLS:,} cells. Clear stray cells."
                )


def _header_row(rows: list[list[str]], id_columns: Collection[str]) -> int | None:
    return next(
        (place for place, row in enumerate(rows[:TITLE_LINES]) if any(header_name(cell) in id_columns for cell in row)),
        None,
    )


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell).strip()
