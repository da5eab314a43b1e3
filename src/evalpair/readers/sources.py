"""Finding the eval files under a path, and the small YAML files that describe them."""

import os
from dataclasses import dataclass
from pathlib import Path

from evalpair.errors import InputError
from evalpair.hashing import digest
from evalpair.plan import Layout, read_document

SIDECAR = "evalpair.yaml"
FORMATS_BY_SUFFIX = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}
TABLE_FORMATS = {*FORMATS_BY_SUFFIX.values(), "memory"}


@dataclass(frozen=True)
class Source:
    path: Path
    root: Path | None = None  # the folder that it was found under

    @property
    def _unzipped(self) -> Path:
        return self.path.with_suffix("") if self.path.suffix.lower() == ".gz" else self.path

    @property
    def dataset(self) -> str:
        return self._unzipped.stem

    @property
    def format(self) -> str | None:
        return FORMATS_BY_SUFFIX.get(self._unzipped.suffix.lower())

    @property
    def sidecars(self) -> list[Path]:
        """Those of its folders from the root down, then its own. The last wins."""
        depth = len(self.path.relative_to(self.root).parts) if self.root else 1
        paths = [folder / SIDECAR for folder in reversed(self.path.parents[:depth])]
        return [path for path in (*paths, self.path.with_name(f"{self.dataset}.{SIDECAR}")) if path.is_file()]

    def layout(self, general: Layout, options: Layout) -> Layout:
        for path in self.sidecars:
            general = general.overridden_by(read_document(Layout, path))
        return general.overridden_by(options)

    def stamp(self) -> str:
        """Changes when the file does. Tools that restore the modification time can't restore the change time."""
        states = [(path.name, path.stat()) for path in (self.path, *self.sidecars)]
        return digest([(name, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for name, state in states])


def find_sources(path: Path, layout: Layout) -> tuple[list[Source], list[Path]]:
    """The files to read, and those passed over because their names suggest no known format."""
    if not path.exists():
        raise InputError(path, "there is no such file or folder.")
    if not path.is_dir():
        return [Source(path)], []
    sources = []
    for folder, subfolders, names in os.walk(path, followlinks=True, onerror=_refuse):
        subfolders[:] = sorted(name for name in subfolders if not _is_hidden(name))
        sources += [
            Source(Path(folder, name), path)
            for name in sorted(names)
            if not _is_hidden(name) and not name.endswith(SIDECAR)
        ]
    known = [source for source in sources if layout.format or source.format]
    return known, [source.path for source in sources if not (layout.format or source.format)]


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX"))


def _refuse(error: OSError) -> None:
    raise InputError(error.filename, f"{error.strerror}.")
