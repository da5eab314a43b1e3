"""Finding the eval files under a path, and the small YAML files that describe them."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evalpair.errors import EvalpairError, InputError
from evalpair.files import state_of
from evalpair.hashing import digest
from evalpair.plan import Layout, read_document
from evalpair.readers.harnesses.lm_eval_files import companions, task_of
from evalpair.readers.harnesses.lm_eval_results import Task, read_tasks
from evalpair.readers.recognise import SUFFIXES, recognise, suffix_of

SIDECAR = "evalpair.yaml"


@dataclass(frozen=True)
class Source:
    path: Path
    root: Path | None = None  # the folder that it was found under

    @property
    def dataset(self) -> str:
        stem = Path(re.sub(r"\.gz$", "", self.path.name, flags=re.IGNORECASE)).stem
        return task_of(self.path) or re.sub(r"\.(ir_measures|pytrec_eval)$", "", stem)

    @property
    def groups(self) -> tuple[str, ...]:
        """The harness groups that this file is part of, so that a broken one blocks their gates."""
        with suppress(EvalpairError, OSError):
            for results in companions(self.path) if task_of(self.path) else []:
                return read_tasks(results).get(self.dataset, Task()).groups
        return ()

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
        paths = (self.path, *self.sidecars, *companions(self.path))
        return digest([(path.name, *state_of(path)) for path in paths if path.exists()])


def find_sources(path: Path, layout: Layout) -> tuple[list[Source], list[Path]]:
    """The files to read, and those passed over as of no known format."""
    if not path.exists():
        raise InputError(path, "there is no such file or folder.")
    if not path.is_dir():
        return [Source(one) for one in (path, *([] if task_of(path) else companions(path)))], []
    sources = []
    for folder, subfolders, names in os.walk(path, followlinks=True, onerror=_refuse):
        subfolders[:] = sorted(name for name in subfolders if not _is_hidden(name))
        sources += [
            Source(Path(folder, name), path)
            for name in sorted(names)
            if not _is_hidden(name) and not name.endswith(SIDECAR)
        ]
    wanted = {source: _may_hold_results(source.path, layout) for source in sources}
    return [source for source in sources if wanted[source]], [source.path for source in sources if not wanted[source]]


def _may_hold_results(path: Path, layout: Layout) -> bool:
    if path.exists() and not path.is_file():  # reading a pipe or a device would never end
        return False
    if suffix_of(path) in SUFFIXES or (layout.format and suffix_of(path) != ".md"):
        return True
    with suppress(EvalpairError, OSError):
        return recognise(path) is not None
    return False


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX"))


def _refuse(error: OSError) -> None:
    raise InputError(error.filename, f"{error.strerror}.")
