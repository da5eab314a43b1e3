"""Which files are Inspect's, and what the other logs in a folder mean for one log."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from evalpair.errors import EvalpairError, InputError
from evalpair.files import state_of
from evalpair.hashing import digest
from evalpair.readers import limits
from evalpair.readers.archives import Archive, open_archive
from evalpair.readers.credentials import masked, without_secrets
from evalpair.readers.documents import Json, expecting, load_document, parse
from evalpair.readers.reader import Preview, suffix_of
from evalpair.readers.text import head_of

_INDEXES = ("logs.json", "listing.json", "eval-set.json")
_LOG_NAME = re.compile(r"\d{4}-\d\d-\d\dT[^_]+_([^_]+)_.+\.(eval|json)(\.gz)?")
_MEMBER = re.compile(r'\s*[{,]\s*"([^"\\]*)"\s*:\s*')
_LONGEST_ARGUMENT = 40


@dataclass(frozen=True)
class Header:
    """What tells the logs of one folder apart."""

    task: str
    model: str
    task_id: str | None
    arguments: Json
    is_final: bool

    @classmethod
    def of(cls, log: Json) -> "Header":
        spec, is_final = log["eval"], log["status"] == "success" and not log.get("invalidated")
        arguments = without_secrets(dict(spec.get("task_args") or {}))
        return cls(str(spec["task"]), spec["model"], spec.get("task_id"), arguments, is_final)

    def replaces(self, other: "Header") -> bool:
        return self.is_final and not other.is_final and bool(self.task_id) and self.task_id == other.task_id


def is_log(file: Preview) -> bool:
    """A log is one JSON object, whose own member `eval` is an object that names the task."""
    if not file.has_keys("eval", "task"):
        return False
    members, rest = _leading_members(file.head)
    if re.match(r"\s*\}\s*\{", rest):
        return False
    if "eval" not in members:
        return bool(re.match(r'\s*[{,]\s*"eval"\s*:\s*\{', rest))
    spec = members["eval"]
    return isinstance(spec, dict) and "task" in spec and ("status" in members or "task_id" in spec)


def is_index(file: Preview) -> bool:
    first_key = r'\s*\{\s*"([^"]+\.(eval|json)"\s*:\s*\{|eval_set_id")'
    return file.path.name in _INDEXES and bool(re.match(first_key, file.head))


def companions(path: Path) -> list[Path]:
    return [] if _task_in_name(path) is None else [*logs_beside(path), *map(path.with_name, _INDEXES)]


def indexes_beside(path: Path) -> list[Path]:
    return [other for other in map(path.with_name, _INDEXES) if other.is_file() and is_index(Preview(other))]


def logs_beside(path: Path) -> list[Path]:
    """The other logs that may be of the same task, going by their names."""
    if (task := _task_in_name(path)) is None or not path.parent.is_dir():
        return []
    return sorted(other for other in path.parent.iterdir() if other != path and _task_in_name(other) == task)


def headers_beside(path: Path, own: Header) -> dict[Path, Header]:
    """The other logs of this task and model. One that can't be read is refused when its own turn comes."""
    found = {}
    for other in logs_beside(path):
        with suppress(EvalpairError, OSError), expecting("Inspect", other):
            if other.is_file():
                found[other] = _header(other, tuple(state_of(other)))
    return {other: header for other, header in found.items() if (header.task, header.model) == (own.task, own.model)}


def dataset_name(own: Header, others: list[Header]) -> str:
    """A task that was run with several sets of arguments is several datasets, named by the arguments that differ."""
    keys = sorted({key for header in (own, *others) for key in header.arguments})
    differing = [key for key in keys if any(other.arguments.get(key) != own.arguments.get(key) for other in others)]
    shown = ",".join(f"{key}={_argument(own.arguments.get(key))}" for key in differing)
    return f"{own.task}({shown})" if shown else own.task


def read_member(path: Path, archive: Archive, name: str) -> Json:
    if archive.getinfo(name).file_size > limits.DOCUMENT_BYTES:
        raise InputError(path, f"it is larger than the limit of {limits.size(limits.DOCUMENT_BYTES)}.", name)
    return parse(archive.read(name), path, name)


def read_header(path: Path, archive: Archive) -> Json:
    if "header.json" in archive.namelist():
        return read_member(path, archive, "header.json")
    return read_member(path, archive, "_journal/start.json") | {"status": "started"}


def _argument(value: object) -> str:
    text = masked(value if isinstance(value, str) else json.dumps(value, sort_keys=True))
    return text if len(text) <= _LONGEST_ARGUMENT and re.fullmatch(r"[\w .+-]+", text) else digest(value, length=8)


def _task_in_name(path: Path) -> str | None:
    """Empty for an archive that was renamed, and None for a file that isn't named like a log."""
    if found := _LOG_NAME.fullmatch(path.name):
        return found[1]
    return "" if suffix_of(path) == ".eval" and not path.name.startswith(".") else None


@lru_cache(maxsize=1024)
def _header(path: Path, state: tuple[object, ...]) -> Header:
    """The file's state is part of the cache's key, so that a changed file is read again."""
    head = head_of(path)
    if not head.lstrip().startswith("{"):
        with open_archive(path) as archive:
            return Header.of(read_header(path, archive))
    members, rest = _leading_members(head)
    if not ({"eval", "status"} <= members.keys() and ("samples" in members or re.match(r'\s*,\s*"samples"', rest))):
        members = load_document(path, lambda found: None if {"epoch", "input"} <= found.keys() else found)
    return Header.of(members)


def _leading_members(head: str) -> tuple[Json, str]:
    """The members of the outermost object that lie whole within the text, and the text after them."""
    members, end, decoder = {}, 0, json.JSONDecoder()
    with suppress(ValueError, RecursionError):
        while found := _MEMBER.match(head, end):
            members[found[1]], end = decoder.raw_decode(head, found.end())
    return members, head[end:]
