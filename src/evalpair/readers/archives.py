"""Zip archives, within the size limits."""

import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evalpair.errors import InputError
from evalpair.readers import limits
from evalpair.readers.text import unzipped

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

Archive = zipfile.ZipFile
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ZstdError,
    EOFError,
    NotImplementedError,
    RuntimeError,
    UnicodeDecodeError,
    OverflowError,
)


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    """Checks the members' declared sizes. That is enough, because zipfile reads no further than they say."""
    with unzipped(path) as plain, plain.open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                allowance = limits.unpacked_allowance(path.stat().st_size)
                if sum(member.file_size for member in archive.infolist()) > allowance:
                    raise InputError(path, f"it unpacks to more than the limit of {limits.size(allowance)}.")
                yield archive
        except InputError:
            raise
        except (*_DAMAGE, OSError, ValueError) as error:
            raise InputError(path, f"the archive is cut short or damaged ({error}). Copy it again.") from None
