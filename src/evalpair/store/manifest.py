"""The list of a commit's files, and reads that are checked against it. Light to import."""

import errno
import hashlib
from functools import cached_property
from pathlib import Path

from evalpair.files import read_sealed, sealed
from evalpair.store.damage import DamagedFileError, damage_at
from evalpair.store.folders import Folders, numbered

MANIFEST = "manifest.json"
# For each file, the SHA-256 of every form that it has rightly had: a mended run may be encoded differently.
# A file with none, as in format 1, can be checked only by its content.
Hashes = dict[str, list[str]]


def sha256(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()


def manifest_text(number: int, hashes: Hashes) -> str:
    return sealed({"commit": number, "files": hashes})


class Commit:
    def __init__(self, folders: Folders, number: int) -> None:
        self.folders, self.number, self.path = folders, number, numbered(folders.commits, number)

    @cached_property
    def hashes(self) -> Hashes:
        manifest = read_sealed(self.path / MANIFEST)
        if manifest and manifest["commit"] == self.number:
            return manifest["files"]
        if self.folders.has_manifests() or (self.path / MANIFEST).exists() or not self.path.is_dir():
            raise self.damage(MANIFEST)
        from evalpair.store.contents import files_evident_in  # slow to import

        return {name: [] for name in files_evident_in(self)}

    def read(self, name: str, hashes: list[str]) -> bytes:
        try:
            content = (self.path / name).read_bytes()
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.EIO, errno.EISDIR, errno.ENOTDIR):
                raise
            raise self.damage(name) from None
        if hashes and sha256(content) not in hashes:
            raise self.damage(name)
        return content

    def damage(self, name: str) -> DamagedFileError:
        return damage_at(self.path / name, self.folders.workspace.root)


def kind_of(name: str | Path) -> str:
    """The view that a file belongs to, or `items`, `rescued` or `manifest`."""
    return Path(name).stem.partition("-")[0]
