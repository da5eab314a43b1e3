"""In a table written without quoting, two stray quotes make one valid value of all the rows between them."""

import csv
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice

from evalpair.errors import InputError
from evalpair.readers.tables.csv_body import Body
from evalpair.readers.tables.numbers import looks_like_a_score, score_of

RECORDS_SAMPLED = VALUES_JUDGED = 1000
DECISIVE_LINES = 5  # this many lines that look like rows in one value are enough to refuse the file
_PROSE = "prose"


def refuse_swallowed_rows(body: Body) -> None:
    if (line := _first_swallowing_line(body)) is not None:
        raise InputError(
            body.path,
            "a quote here opens a value that swallows the next lines, which look like rows. Put quotes around each "
            'value that holds one, writing it as "", or save the table as JSON Lines or Parquet.',
            f"line {line}",
        )


def _first_swallowing_line(body: Body) -> int | None:
    """A short value that looks like rows is accepted if most values that span lines are ordinary text."""
    sample = [body.values(row) for _, row in islice(body.rows(), RECORDS_SAMPLED)]
    kinds = [set(map(_kind, column)) for column in zip(*sample, strict=True)]
    spanning = ((start, row) for start, row in body.rows() if "\n" in row)
    suspects, n_values = [], 0
    for start, row in islice(spanning, VALUES_JUDGED):
        lines = [line for line in row.split("\n") if line.strip()]
        column = next(place for place, value in enumerate(body.values(row)) if "\n" in value)
        if _is_a_table(body.values(row)[column], body.header.delimiter):
            continue
        n_like = sum(_is_like_a_row(line.split(body.header.delimiter), kinds, column) for line in lines)
        n_values += 1
        if 2 * n_like > len(lines):
            if n_like >= DECISIVE_LINES:
                return start
            suspects.append(start)
    return suspects[0] if suspects and 2 * len(suspects) >= n_values else None


def _is_a_table(value: str, delimiter: str) -> bool:
    """Swallowed rows begin and end in the middle of a row, so their first or last line is narrower than the rest."""
    widths = [len(record) for record in csv.reader(value.split("\n"), delimiter=delimiter) if record]
    return len(widths) > 2 and len(set(widths)) == 1 and widths[0] > 1


def _is_like_a_row(fields: list[str], kinds: Sequence[set[str]], quoted: int) -> bool:
    """The quoted column may hold delimiters, so those after it are counted from the end."""
    extra = len(fields) - len(kinds)
    if extra < 0:
        return False
    aligned = [*fields[:quoted], "", *fields[quoted + extra + 1 :]]
    found = [(_kind(field), seen) for field, seen in zip(aligned, kinds, strict=True) if field.strip()]
    # A column of prose takes anything, so something else must match too.
    return all(kind in seen or _PROSE in seen for kind, seen in found) and any(_PROSE not in seen for _, seen in found)


@lru_cache(1024)
def _kind(field: str) -> str:
    text = field.strip()
    if not text:
        return ""
    if looks_like_a_score(text):
        return "0 or 1" if score_of(text) in (0, 1) else "number"
    if len(text.split()) > 1:
        return _PROSE
    return "word" if text.isalpha() else "code"
