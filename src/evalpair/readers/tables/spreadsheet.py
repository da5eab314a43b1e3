"""Excel workbooks."""

import re
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import datetime, time
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from evalpair.errors import InputError
from evalpair.phrases import listing
from evalpair.plan import Layout
from evalpair.readers import limits
from evalpair.readers.archives import open_archive
from evalpair.readers.assemble import Reading
from evalpair.readers.reader import ReadRequest
from evalpair.readers.tables.grid import TITLE_LINES, Grid, cursor, name_columns, refuse_rows_above
from evalpair.readers.tables.roles import header_position
from evalpair.readers.tables.runs import read_grid
from evalpair.readers.tables.table_reader import TableReader
from evalpair.readers.text import unzipped


class WorkbookReader(TableReader):
    format = "xlsx"
    suffixes = (".xlsx", ".xlsm")

    def open(self, connection: duckdb.DuckDBPyConnection, request: ReadRequest) -> AbstractContextManager[Grid]:
        path, layout = request.path, request.layout
        if isinstance(layout.sheet, list):
            raise InputError(
                path, "one input takes one --sheet. To read each sheet as a model, give --models-from sheets."
            )
        names, sheets = _read_sheets(path, layout.sheet)
        tables = _tables(sheets, layout) or dict.fromkeys([*sheets][:1], 0)
        if len(tables) != 1:
            raise InputError(
                path,
                "name the sheet to read with --sheet, or read each as a model with --models-from sheets. "
                f"These hold tables: {listing([*tables], 20) or 'none'}.",
            )
        ((name, start),) = tables.items()
        grid = _grid(connection, f"{path}#{name}" if layout.sheet else str(path), sheets[name], start)
        return nullcontext(replace(grid, notes=_unused(names, [name])))

    def read(self, request: ReadRequest) -> Reading:
        path, layout = request.path, request.layout
        if layout.models_from != "sheets":
            return super().read(request)
        if layout.sheet:
            raise InputError(path, "--models-from sheets reads every sheet, so leave out --sheet.")
        names, sheets = _read_sheets(path, None)
        tables = _tables(sheets, layout)
        if len(tables) < 2:
            raise InputError(
                path,
                "fewer than two of its sheets hold a table with an id. "
                "Name the id's column (--id COLUMN), or leave out --models-from sheets.",
            )
        runs = []
        for name, start in tables.items():
            with cursor() as connection:
                grid = replace(
                    _grid(connection, f"{path}#{name}", sheets[name], start), notes=_unused(names, [*tables])
                )
                for run in read_grid(grid, layout, request.dataset, self.format):
                    runs.append(replace(run, source=str(path), model=f"{name}/{run.model}" if run.model else name))
        return Reading(runs)


def _tables(sheets: dict[str, list[list[str]]], layout: Layout) -> dict[str, int]:
    """The sheets that hold a table, each with the position of its header."""
    headers = {name: header_position(rows[:TITLE_LINES], layout) for name, rows in sheets.items()}
    return {name: position for name, position in headers.items() if position is not None}


def _unused(names: list[str], used: list[str]) -> list[str]:
    unused = [repr(name) for name in names if name not in used]
    read = listing([*map(repr, used)], 20)
    return [f"Of the workbook's sheets, this input reads {read}, and not {listing(unused, 20)}."] if unused else []


def _grid(connection: duckdb.DuckDBPyConnection, source: str, rows: list[list[str]], start: int) -> Grid:
    refuse_rows_above(
        source, ([cell for cell in row if cell] for row in rows[:start]), sum(map(bool, rows[start])), "row"
    )
    numbers = [number for number, row in enumerate(rows, 1) if number > start + 1 and any(row)]
    used = [position for position, column in enumerate(zip(*rows[start:], strict=True)) if any(column)]
    cells = {
        f"f{position}": pa.array([rows[number - 1][position] for number in numbers], pa.string()) for position in used
    }
    columns = name_columns(source, [rows[start][position] for position in used], list(cells))
    return Grid(source, [connection.from_arrow(pa.table(cells))], columns, lambda row: f"row {numbers[row]}")


def _read_sheets(path: Path, wanted: str | None) -> tuple[list[str], dict[str, list[list[str]]]]:
    """The name of every sheet, and the cells of those that are wanted and not empty."""
    _check_size(path)
    try:
        with unzipped(path) as plain, plain.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            if wanted and wanted not in workbook.sheet_names:
                raise InputError(
                    path, f"it has no sheet '{wanted}'. Its sheets are {listing(workbook.sheet_names, 20)}."
                )
            every = workbook.sheet_names
            names = [wanted] if wanted else every
            sheets = {
                name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                for name in names
            }
    except CalamineError as error:
        raise InputError(path, f"not a whole workbook ({error}). Save or copy it again.") from None
    texts = {name: [[*map(_text, row)] for row in rows] for name, rows in sheets.items()}
    filled = {name: rows for name, rows in texts.items() if any(map(any, rows))}
    return [name for name in every if name in filled or name not in texts], filled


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


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell).strip()
