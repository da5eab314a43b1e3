"""Files as streams of bytes or text, unpacked and within the size limits."""

import gzip
import io
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import webencodings

from evalpair.errors import InputError
from evalpair.readers import limits

CHUNK_BYTES = 2**20


def byte_chunks(path: Path) -> Iterator[bytes]:
    remaining = allowance = limits.unpacked_allowance(path.stat().st_size)
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            while chunk := stream.read(CHUNK_BYTES):
                remaining -= len(chunk)
                if remaining < 0:
                    raise InputError(path, f"it unpacks to more than the limit of {limits.size(allowance)}.")
                yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(path, f"the gzip data is cut short or damaged ({error}). Copy it again.") from None


def text_chunks(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """The file's text, with every kind of line ending as a newline."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    try:
        chunks, _ = webencodings.iter_decode(byte_chunks(path), encoding, errors="strict")
        yield from map(newlines.decode, chunks)
    except UnicodeDecodeError as error:
        context = bytes(error.object[max(0, error.start - 20) : error.end + 10])
        raise InputError(
            path,
            f"the text near {context!r} is not {error.encoding}. Save the file as UTF-8, or name its encoding "
            "(--encoding windows-1252, euc-kr, ...).",
        ) from None
    except LookupError:
        raise InputError(path, f"'{encoding}' is no known encoding. Try windows-1252 or euc-kr.") from None


@contextmanager
def spooled(chunks: Iterable[str]) -> Iterator[Path]:
    """The text as a private UTF-8 file, which is what DuckDB reads."""
    with tempfile.TemporaryDirectory(prefix="evalpair-") as folder:
        path = Path(folder, "text")
        with path.open("w", encoding="utf-8", newline="") as stream:
            stream.writelines(chunks)
        yield path
