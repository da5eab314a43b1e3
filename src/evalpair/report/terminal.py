"""Tables and sentences for the terminal. An eval's text is never read as markup or as control codes."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
PIPE_WIDTH = 400


def printable(text: object) -> str:
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def console(stderr: bool = False) -> Console:
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, highlight=False, markup=False, emoji=False, width=None if is_terminal else PIPE_WIDTH)


def say(text: object = "", style: str = "", stderr: bool = False) -> None:
    out = console(stderr)
    out.print(Text(printable(text), style), soft_wrap=not out.is_terminal)


def show_table(rows: Sequence[Mapping[str, object]]) -> None:
    """A table too wide for the terminal is transposed and shown in blocks, so that no number is cut or split."""
    if not rows:
        return
    out = console()
    cells = [[printable(value) for value in row.values()] for row in rows]
    headers = [printable(name) for name in rows[0]]
    if _narrowest([headers, *cells]) <= out.width:
        out.print(_table(headers, cells))
        return
    per_block = 1
    if len(cells) < 50:
        per_block = next((size for size in range(len(cells), 1, -1) if _fits(headers, cells, size, out.width)), 1)
    for start in range(0, len(cells), per_block):
        out.print(_table(None, list(zip(headers, *cells[start : start + per_block], strict=True))))
        out.print()


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yields a function that shows the current activity, if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield lambda activity: None
        return
    with console(stderr=True).status(Text("Starting")) as status:
        yield lambda activity: status.update(Text(activity))


def _fits(headers: list[str], cells: list[list[str]], size: int, width: int) -> bool:
    blocks = (cells[start : start + size] for start in range(0, len(cells), size))
    return all(_narrowest(list(zip(headers, *block, strict=True))) <= width for block in blocks)


def _narrowest(rows: Sequence[Sequence[str]], longest_unbroken: int = 30) -> int:
    return sum(min(longest_unbroken, max(map(len, column))) + 2 for column in zip(*rows, strict=True))


def _table(headers: Sequence[str] | None, rows: Sequence[Sequence[str]]) -> Table:
    table = Table(
        box=box.SIMPLE_HEAD, show_header=bool(headers), show_edge=False, pad_edge=False, collapse_padding=True
    )
    for position, column in enumerate(zip(*rows, strict=True)):
        is_short = max(map(len, column)) <= 30
        table.add_column(Text(headers[position] if headers else ""), overflow="fold", no_wrap=is_short)
    for row in rows:
        table.add_row(*map(Text, row))
    return table
