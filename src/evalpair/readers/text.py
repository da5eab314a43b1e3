"""Files as streams of bytes or text, unpacked and within the size limits."""

import gzip
import io
import re
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import webencodings

from evalpair.errors import InputError
from evalpair.readers import limits

CHUNK_BYTES, HEAD_BYTES = 2**20, 2**18
_HALF_CHARACTER = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)


def byte_chunks(path: Path, limit: int = limits.FILE_BYTES) -> Iterator[bytes]:
    if (size := path.stat().st_size) > limit:
        raise InputError(path, f"it is larger than the limit of {limits.size(limit)}.")
    remaining = allowance = min(limit, limits.unpacked_allowance(size))
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            while chunk := stream.read(CHUNK_BYTES):
                remaining -= len(chunk)
                if remaining < 0:
                    raise InputError(path, f"it unpacks to more than the limit of {limits.size(allowance)}.")
                yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(path, f"the gzip data is cut short or damaged ({error}). Copy it again.") from None


def text_chunks(path: Path, encoding: str = "utf-8", limit: int = limits.FILE_BYTES) -> Iterator[str]:
    """The file's text, with every kind of line ending as a newline."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    try:
        chunks, _ = webencodings.iter_decode(byte_chunks(path, limit), encoding, errors="strict")
        for chunk in chunks:
            yield newlines.decode(chunk) if "\r" in chunk or newlines.getstate()[1] else chunk
    except UnicodeDecodeError as error:
        context = bytes(error.object[max(0, error.start - 20) : error.end + 10])
        raise InputError(
            path,
            f"the text near {context!r} is not {error.encoding}. Save the file as UTF-8, or name its encoding "
            "(--encoding windows-1252, euc-kr, ...).",
        ) from None
    except LookupError:
        raise InputError(path, f"'{encoding}' is no known encoding. Try windows-1252 or euc-kr.") from None


def without_half_characters(json: str) -> str:
    """An output cut in the middle of an emoji leaves an escape that strict parsers refuse."""
    return _HALF_CHARACTER.sub(lambda found: found[1] or r"\ufffd", json) if re.search(r"\\u[dD]", json) else json


def json_chunks(path: Path, encoding: str = "utf-8", limit: int = limits.FILE_BYTES) -> Iterator[str]:
    held = ""
    for chunk in text_chunks(path, encoding, limit):
        text = held + chunk
        end = len(text) - len(re.findall(r"(?:\\[\\\w]*)?$", text[-64:])[0])  # an escape may go on in the next chunk
        yield without_half_characters(text[:end])
        held = text[end:]
    yield held


class LineGauge:
    """Bounds the longest line of a text as it streams past, and refuses one beyond the limit."""

    def __init__(self, path: Path) -> None:
        self.path, self.longest, self.last_character, self.has_quotes = path, 0, "", False

    def measure(self, chunks: Iterable[str]) -> Iterator[str]:
        unbroken = 0
        for chunk in chunks:
            unbroken = 0 if "\n" in chunk else unbroken + CHUNK_BYTES
            if unbroken > limits.RECORD_BYTES:
                raise InputError(self.path, f"a line is longer than the limit of {limits.size(limits.RECORD_BYTES)}.")
            self.longest = max(self.longest, 2 * unbroken + 4 * CHUNK_BYTES)  # UTF-8 can be longer than the source
            self.has_quotes = self.has_quotes or '"' in chunk
            self.last_character = chunk[-1:] or self.last_character
            yield chunk


def text_blocks(path: Path) -> Iterator[str]:
    """Runs of whole lines, each ending in a newline."""
    pending: list[str] = []
    for chunk in LineGauge(path).measure(text_chunks(path)):
        end = chunk.rfind("\n") + 1
        if end:
            yield "".join([*pending, chunk[:end]])
            pending = []
        pending.append(chunk[end:])
    yield "".join([*pending, "\n"])


def head_of(path: Path) -> str:
    """Enough of the text to recognise it by, whatever the file is."""
    return webencodings.decode(next(byte_chunks(path), b"")[:HEAD_BYTES], "utf-8")[0].replace("\r", "\n")


@contextmanager
def unzipped(path: Path) -> Iterator[Path]:
    """For formats that are read out of order."""
    if path.suffix.lower() != ".gz":
        yield path
        return
    with tempfile.NamedTemporaryFile(prefix="evalpair-") as stream:
        stream.writelines(byte_chunks(path))
        stream.flush()
        yield Path(stream.name)


@contextmanager
def spooled(chunks: Iterable[str]) -> Iterator[Path]:
    """The text as a private UTF-8 file, which is what DuckDB reads."""
    with tempfile.TemporaryDirectory(prefix="evalpair-") as folder:
        path = Path(folder, "text")
        with path.open("w", encoding="utf-8", newline="") as stream:
            stream.writelines(chunks)
        yield path
