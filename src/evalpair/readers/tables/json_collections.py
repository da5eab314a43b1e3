"""Finds the collections of rows inside one JSON object."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from evalpair.errors import EvalpairError, InputError
from evalpair.phrases import listing
from evalpair.readers import limits
from evalpair.readers.documents import load_document
from evalpair.readers.text import head_of

_FAILURE = re.compile("(error|failure|exception|timeout)s?|failed|skipped|status", re.IGNORECASE)
_LARGEST_METADATA = limits.MIB  # a larger file isn't parsed twice to find out


class Collection(NamedTuple):
    keys: tuple[str, ...]
    is_list: bool
    fields: set[str]

    @property
    def name(self) -> str:
        return ".".join(self.keys)


def choose(path: Path, structure: dict[str, Any], records: str | None) -> tuple[Collection | None, list[str]]:
    """The collection that holds the rows, if any does, and the names of the others."""
    every = found = list(_collections(structure, ()))
    if records:
        found = [one for one in _collections(structure, (), nested=True) if one.name == records][:1]
        if not found:
            names = listing([one.name for one in every if one.keys], 20)
            fix = f"Its collections are: {names}." if names else "Leave out --records."
            raise InputError(path, f"it has no collection of objects at '{records}'. {fix}")
        every = list(_collections(structure, (), towards=found[0].keys))
    elif is_pandas_table(structure):
        return Collection(("data",), True, set()), []
    elif listed := {field for one in found if one.is_list for field in one.fields}:
        # Keyed objects beside a list are summaries, unless they are like its rows or hold its failures.
        found = [one for one in found if one.fields & listed or _FAILURE.fullmatch(one.keys[-1])]
    if len(found) > 1:
        raise InputError(
            path,
            f"it holds several collections of objects ({', '.join(one.name for one in found)}). "
            f"Name the one with the results, such as --records {found[0].name}.",
        )
    return next(iter(found), None), [one.name for one in every if one not in found]


def is_pandas_table(document: dict[str, Any]) -> bool:
    schema = document.get("schema")
    return set(document) == {"schema", "data"} and isinstance(schema, dict) and "fields" in schema


def is_pandas_split(document: dict[str, Any]) -> bool:
    return set(document) - {"index"} == {"columns", "data"} and all(isinstance(one, list) for one in document.values())


def is_metadata(path: Path, encoding: str) -> bool:
    """Whether the file is a single object with no collection of rows. A damaged file is not."""
    try:
        if path.stat().st_size > _LARGEST_METADATA or not head_of(path).lstrip().startswith("{"):
            return False
        document = load_document(path, encoding=encoding)
    except (EvalpairError, OSError):
        return False
    return isinstance(document, dict) and not is_pandas_split(document) and not any(_collections(document, ()))


def _collections(
    node: Any, keys: tuple[str, ...], nested: bool = False, towards: tuple[str, ...] = ()
) -> Iterator[Collection]:
    """Objects that look like rows are searched too if `nested`, or if they lie on the way to `towards`."""
    if isinstance(node, list) and (row := next((one for one in node if isinstance(one, dict)), None)) is not None:
        yield Collection(keys, True, set(row))
    elif isinstance(node, dict) and len(keys) < limits.NESTING:
        is_on_the_way = len(keys) < len(towards) and towards[: len(keys)] == keys
        if fields := not is_on_the_way and _common_fields(list(node.values())):
            yield Collection(keys, False, fields)
        if nested or not fields:
            for key, member in node.items():
                yield from _collections(member, (*keys, key), nested, towards)


def _common_fields(members: list[Any]) -> set[str]:
    """The fields that these objects share, if they are rows. A failed unit may hold nothing but its error."""
    if not all(isinstance(member, dict) for member in members):
        return set()
    answered = [set(member) for member in members if not all(map(_FAILURE.fullmatch, member))]
    rows = answered if len(answered) > 1 else [*map(set, members)]
    return set.intersection(*rows) if len(rows) > 1 else set()
