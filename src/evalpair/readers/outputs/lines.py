"""A text file's lines, and the file of right answers that goes with it."""

from pathlib import Path

from evalpair.errors import InputError
from evalpair.readers.reader import ReadRequest
from evalpair.readers.text import text_chunks


def lines_of(path: Path, encoding: str) -> list[str]:
    """A line ends at a line feed. A carriage return ends one only in a file that has no line feeds."""
    text = "".join(text_chunks(path, encoding, newline=""))
    ending = "\n" if "\n" in text else "\r"
    return text.removesuffix(ending).split(ending) if text else []


def required_truth_file(request: ReadRequest, kind: str, contents: str) -> Path:
    layout = request.layout
    if layout.truth_file:
        return layout.truth_file
    problem = f"there is no file '{layout.truth}'" if layout.truth else "none is named"
    raise InputError(
        request.path,
        f"as {kind}, it is scored against a file of {contents}, and {problem}. "
        "Give --truth FILE, or `truth:` in the plan.",
    )
