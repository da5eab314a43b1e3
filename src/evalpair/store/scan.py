"""Finds the damage in a store. Light to import.

A file that was whole is hashed again only when its size or times change, unless the scan is thorough.
"""

import shutil
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from evalpair.files import read_sealed, replace_file, sealed, state_of
from evalpair.store.damage import Damage, DamagedFileError, damage_at
from evalpair.store.folders import Folders
from evalpair.store.manifest import MANIFEST, Commit, kind_of
from evalpair.views import STORED_VIEWS

KINDS = ("manifest", "items", "rescued", *STORED_VIEWS)


def scan(folders: Folders, kinds: Collection[str] = KINDS, thorough: bool = False) -> list[Damage]:
    scanner = _Scanner(folders, thorough)
    found = {damage for kind in kinds for damage in scanner.scan(kind)}
    if "manifest" in kinds and folders.has_manifests() and folders.recorded_head() is None:
        found.add(damage_at(folders.head_file, folders.workspace.root).damage)
    return sorted(found, key=lambda damage: damage.path)


def forget_scans(folders: Folders) -> None:
    """For when a read meets damage, which may have left the file's size and times as they were."""
    shutil.rmtree(folders.scans, ignore_errors=True)


class _Scanner:
    def __init__(self, folders: Folders, thorough: bool) -> None:
        self._folders, self._thorough, self._head = folders, thorough, folders.head()
        self._parent = str(folders.commits)
        self._commit = cache(lambda number: Commit(folders, number))
        self._names = cache(self._names_by_kind)

    def scan(self, kind: str) -> list[Damage]:
        path, found = self._folders.scans / f"{kind}.json", []
        known = self._remembered(path)
        states, unlisted = dict(known["states"]), []
        for number in (*known["unlisted"], *range(known["head"] + 1, self._head + 1)):
            try:
                states.update({f"{number:08d}/{name}": None for name in self._names(number).get(kind, [])})
            except DamagedFileError as error:
                found.append(error.damage)
                unlisted.append(number)
        for file, before in states.items():
            if (state := self._state(file)) is None or state != before:
                try:
                    self._verify(file)
                    states[file] = state
                except DamagedFileError as error:
                    found.append(error.damage)
                    states[file] = None
        now = {"head": self._head, "anchor": self._anchor(self._head), "unlisted": unlisted, "states": states}
        if now != known:
            with suppress(OSError):  # it only saves time, and the workspace may be read-only
                replace_file(path, sealed(now), is_durable=False)
        return found

    def _remembered(self, path: Path) -> dict[str, Any]:
        known = None if self._thorough else read_sealed(path)
        # After a restore from a backup, the same numbers may be other commits.
        if known and known["head"] <= self._head and known["anchor"] == self._anchor(known["head"]):
            return known
        return {"head": -1, "unlisted": [], "states": {}}

    def _names_by_kind(self, number: int) -> dict[str, list[str]]:
        names = {"manifest": [MANIFEST]} if self._folders.has_manifests() else {}
        for name in self._commit(number).hashes:
            names.setdefault(kind_of(name), []).append(name)
        return names

    def _verify(self, file: str) -> None:
        number, name = file.split("/")
        commit = self._commit(int(number))
        if hashes := commit.hashes.get(name):
            commit.read(name, hashes)
        elif name in commit.hashes:
            from evalpair.store.contents import check_content  # slow to import

            check_content(commit, name)

    def _anchor(self, number: int) -> int | None:
        return self._state(f"{number:08d}/{MANIFEST}")

    def _state(self, file: str) -> int | None:
        try:
            return hash(state_of(f"{self._parent}/{file}"))
        except OSError:
            return None
