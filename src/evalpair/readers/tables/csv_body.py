"""Splits the text below a CSV header into whole rows, and knows their line numbers.

pyarrow parses the values, but it accepts a quote that never closes, which drops every later row. It also counts no
lines, and takes neither spaces around a quoted value nor spare delimiters at the end of a row.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from evalpair.errors import InputError
from evalpair.phrases import count
from evalpair.readers import limits
from evalpair.readers.text import occurrences, text_chunks

# Groups repeat as `(?>(...)*)`, because `(...)*+` matches wrongly before Python 3.11.5.
_QUOTED = r'"[^"]*+(?>(?:""[^"]*+)*)"'


@dataclass(frozen=True)
class Header:
    names: list[str]
    delimiter: str
    n_lines: int  # with any title above it
    n_characters: int


class Body:
    def __init__(self, path: Path, encoding: str, header: Header) -> None:
        self.path, self.encoding, self.header = path, encoding, header
        self.ends_with_delimiter = False  # known once all blocks have been read
        mark = re.escape(header.delimiter)
        field = rf'(?: ?{_QUOTED} *+|(?! ?")[^{mark}\n]*+)'
        row = rf"{field}(?>(?:{mark}{field})*)\n"
        self._field, self._row = re.compile(rf"{field}[{mark}\n]"), re.compile(row)
        self._whole_rows = re.compile(rf'(?:[^"]*\n|{row})*')
        self._full_row = re.compile(rf'({field}(?:{mark}{field}){{{len(header.names) - 1}}})(?:{mark}(?:"")?)*\n')
        self._padded = re.compile(rf"(?<![^{mark}\n]) ?({_QUOTED}) *")
        tidy_field = rf'(?:"(?:[^"]|"")*"|[^"{mark}\n]*)'
        self._tidy_rows = rf"^(?:{tidy_field}[{mark}\n])*$"  # for RE2, which checks a block far faster than `re`

    def blocks(self) -> Iterator[tuple[int, str]]:
        """Runs of whole rows whose quotes all close, each with the number of its first line."""
        chunks = text_chunks(self.path, self.encoding)
        line, pending = self.header.n_lines + 1, next(chunks)[self.header.n_characters :]
        for chunk in chain(chunks, [""]):
            if not chunk:
                self.ends_with_delimiter = pending.endswith(self.header.delimiter)
                pending = pending.removesuffix("\n") + "\n"
            block, pending = self._split(pending)
            yield line, block
            line += occurrences("\n", block)
            if len(pending) > limits.RECORD_BYTES:
                limit = limits.size(limits.RECORD_BYTES)
                problem = f"the row is longer than the limit of {limit}. Shorten it, or close any quote left open."
                raise InputError(self.path, problem, f"line {line}")
            pending += chunk
        if pending:
            problem = 'a quoted value doesn\'t end at its closing quote. Close it, and write a quote inside it as "".'
            raise InputError(self.path, problem, f"line {line}")

    def _split(self, text: str) -> tuple[str, str]:
        """The whole rows that the text starts with, less any spaces around quoted values, and the rest."""
        end = text.rfind("\n") + 1
        if '"' not in text:
            return text[:end], text[end:]
        n_quotes = occurrences('"', text[:end])
        while n_quotes % 2:  # this newline is inside a value
            start = text.rfind("\n", 0, end - 1) + 1
            n_quotes, end = n_quotes - text.count('"', start, end), start
        if end and pc.match_substring_regex(pa.scalar(text[:end].encode()), self._tidy_rows).as_py():
            rest = text[end:]
            if not self._row.match(rest):  # if a whole row is left, a quote in unquoted text upset the count
                return text[:end], rest
        whole = self._whole_rows.match(text)
        assert whole
        return self._padded.sub(r"\1", whole[0]), text[whole.end() :]

    def rows(self) -> Iterator[tuple[int, str]]:
        for line, block in self.blocks():
            yield from self.rows_in(block, line)

    def rows_in(self, block: str, line: int) -> Iterator[tuple[int, str]]:
        """Each non-empty row with its line, less any spare delimiters. A row of the wrong width is refused."""
        for row in self._row.findall(block):
            if row.strip(f" \t\n{self.header.delimiter}"):
                if not (full := self._full_row.fullmatch(row)):
                    raise self._wrong_width(row, line)
                yield line, full[1]
            line += row.count("\n")

    def filled_lines(self) -> Iterator[int]:
        """The line of each row that has a value. This is slow, so it runs only to place an error."""
        return (line for line, row in self.rows() if any(value.strip() for value in self.values(row)))

    def values(self, row: str) -> list[str]:
        fields = [field[:-1] for field in self._field.findall(row + "\n")]
        return [field[1:-1].replace('""', '"') if field.startswith('"') else field for field in fields]

    def _wrong_width(self, row: str, line: int) -> InputError:
        width, delimiter = len(self.header.names), self.header.delimiter
        if f'{delimiter}  "' in row or row.startswith('  "'):
            problem = "a row has a stray quote or space. Quote each value that holds a quote, with no space around it."
        else:
            problem = (
                f"the row has {count(len(self._field.findall(row)), 'field')} and the header names {width}. Complete "
                f"or remove the row, and put quotes around any value that holds {delimiter!r}."
            )
        return InputError(self.path, problem, f"line {line}")
