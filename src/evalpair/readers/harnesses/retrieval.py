"""Per-query output of trec_eval, ir_measures and pytrec_eval."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import duckdb
import pyarrow as pa

from evalpair.errors import InputError
from evalpair.phrases import count
from evalpair.plan import Layout
from evalpair.readers.assemble import Reading
from evalpair.readers.harnesses.documents import expecting, load_document, load_lines
from evalpair.readers.tables.grid import Grid
from evalpair.readers.tables.numbers import looks_like_a_score
from evalpair.readers.tables.runs import read_grid
from evalpair.readers.text import text_blocks

MEASURE = re.compile(
    r"runid|11pt_avg|num_\w+|map|gm_map|rprec|bpref|recip_rank|infap|(iprec|set)_\w+.*"
    r"|(m?ap|m?rr|ndcg|err|rbp|p|r|recall|success|judged|map_cut|ndcg_cut)(\(.*\))?([_@.]\d+)?",
    re.IGNORECASE,
)
_TOTALS = ("all", "amean")
_DESCRIPTIVE = re.compile(
    r"runid|11pt_avg|num_?q|num_?ret|num_?rel|num_nonrel_judged_ret|relstring|unj_\d+|rbp_resid|judged.*", re.IGNORECASE
)

Entry = tuple[str, str, str, str]  # place, query, measure, value


def fields_of(line: str) -> list[str]:
    return [field.strip() for field in line.split("\t")] if line.count("\t") == 2 else line.split()


def column_order(rows: Sequence[Sequence[str]]) -> str | None:
    """trec_eval puts the measure first, and ir_measures the query."""
    if not rows or any(len(row) != 3 for row in rows) or not (looks_like_a_score(rows[0][2]) or rows[0][0] == "runid"):
        return None
    first, second = (any(MEASURE.fullmatch(row[place]) for row in rows) for place in (0, 1))
    if first and second:  # queries named like P_1 or r3
        first, second = (
            any(MEASURE.fullmatch(row[place]) and not re.fullmatch(r"[pr][_.]?\d*", row[place]) for row in rows)
            for place in (0, 1)
        )
    return None if first == second else "trec_eval" if first else "ir_measures"


def read_retrieval(
    connection: duckdb.DuckDBPyConnection, path: Path, dataset: str, format: str, is_json: bool
) -> Reading:
    with expecting(format, path):
        entries = list(_json_entries(path, format) if is_json else _text_entries(path, format))
    counted = next((value for _, query, measure, value in entries if (query, measure) == ("all", "num_q")), "")
    found = len({query for _, query, _, _ in entries} - {"all"})
    if counted.isdecimal() and 0 < found < int(counted):
        raise InputError(
            path, f"it has {found:,} queries, and its own num_q counts {int(counted):,}. Copy the whole file again."
        )
    left_out = {measure for measure in {entry[2] for entry in entries} if _DESCRIPTIVE.fullmatch(measure)}
    entries = [entry for entry in entries if entry[1] not in _TOTALS and entry[2] not in left_out]
    if not entries:
        raise InputError(path, "it has no rows for single queries. Run the tool with -q.")
    places, *columns = zip(*entries, strict=True)
    table = pa.table([pa.array(column, pa.string()) for column in columns], names=["id", "metric", "value"])
    grid = Grid(
        str(path),
        connection.from_arrow(table),
        {name: name for name in table.column_names},
        places.__getitem__,
        decimal=".",
    )
    (run,) = read_grid(grid, Layout(), dataset, format)
    why = "it describes the run or the judgments, not their quality"
    return Reading(
        [replace(run, not_compared={name: why for name in sorted(left_out) if name not in ("runid", "num_q")})]
    )


def _text_entries(path: Path, format: str) -> Iterator[Entry]:
    query, measure = (1, 0) if format == "trec_eval" else (0, 1)
    for number, line in enumerate("".join(text_blocks(path)).split("\n"), 1):
        if line.strip():
            if len(fields := fields_of(line)) != 3:
                raise InputError(
                    path, f"the row has {count(len(fields), 'field')}, and {format} writes 3.", f"line {number}"
                )
            yield f"line {number}", fields[query], fields[measure], fields[2]


def _json_entries(path: Path, format: str) -> Iterator[Entry]:
    if format == "pytrec_eval":
        for query, measures in load_document(path).items():
            yield from ((f"query {query}", query, name, str(value)) for name, value in measures.items())
    else:
        for number, row in load_lines(path):
            yield f"line {number}", str(row["query_id"]), str(row["measure"]), str(row["value"])
