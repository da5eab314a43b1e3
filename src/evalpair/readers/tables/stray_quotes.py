"""In a table written without quoting, two stray quotes make one valid value of all the rows between them."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from evalpair.readers.tables.numbers import looks_like_a_score, score_of

RECORDS_SAMPLED = VALUES_JUDGED = 1000
DECISIVE_LINES = 5  # so many lines like rows are no coincidence, however the rest of the file is quoted
_PROSE = "prose"


def first_swallowing_line(body: Path, delimiter: str, width: int) -> int | None:
    """Counted from 0. One short value like that among many ordinary ones is only text, from a writer that quotes."""
    sample = [record for _, record, _ in islice(_records(body, delimiter, width), RECORDS_SAMPLED)]
    kinds = [{_kind(record[column]) for record in sample} for column in range(width)]
    spanning = ((start, record, lines) for start, record, lines in _records(body, delimiter, width) if len(lines) > 1)
    suspects, n_values = [], 0
    for start, record, lines in islice(spanning, VALUES_JUDGED):
        column = next((place for place, value in enumerate(record[:width]) if "\n" in value), 0)
        n_like = sum(_is_like_a_row(line.split(delimiter), kinds, column) for line in lines)
        n_values += 1
        if 2 * n_like > len(lines):
            if n_like >= DECISIVE_LINES:
                return start
            suspects.append(start)
    return suspects[0] if suspects and 2 * len(suspects) >= n_values else None


def _records(body: Path, delimiter: str, width: int) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each whole record's first line, its values, and the non-empty lines that it was read from."""
    with body.open(encoding="utf-8", newline="") as stream, body.open(encoding="utf-8", newline="") as raw:
        reader, start = csv.reader(stream, delimiter=delimiter, skipinitialspace=True), 0
        for record in reader:
            lines = [line for line in islice(raw, reader.line_num - start) if line.strip()]
            if len(record) >= width:
                yield start, record, lines
            start = reader.line_num


def _is_like_a_row(fields: list[str], kinds: Sequence[set[str]], quoted: int) -> bool:
    """The quoted column may hold delimiters, so those after it are counted from the end."""
    extra = len(fields) - len(kinds)
    if extra < 0:
        return False
    aligned = [*fields[:quoted], "", *fields[quoted + extra + 1 :]]
    found = [(_kind(field), seen) for field, seen in zip(aligned, kinds, strict=True) if field.strip()]
    # A column of prose takes anything, so something else must match too.
    return all(kind in seen or _PROSE in seen for kind, seen in found) and any(_PROSE not in seen for _, seen in found)


def _kind(field: str) -> str:
    text = field.strip()
    if not text:
        return ""
    if looks_like_a_score(text):
        return "0 or 1" if score_of(text) in (0, 1) else "number"
    if len(text.split()) > 1:
        return _PROSE
    return "word" if text.isalpha() else "code"
