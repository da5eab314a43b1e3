"""What can be wrong with a stored file, and how to repair it. Light to import."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from evalpair.errors import DamageError

ACCEPT = "`evalpair check --accept-loss REASON`"


@dataclass(frozen=True)
class Damage:
    path: str  # within the workspace
    fault: Literal["missing", "damaged"]

    @property
    def run_id(self) -> str | None:
        stem = Path(self.path).stem
        return stem.removeprefix("items-") if stem.startswith("items-") and stem != "items-none" else None

    @property
    def repair(self) -> str:
        first = "Ingest the run's original again, or restore the file" if self.run_id else "Restore it"
        return f"{first} from a backup. If that can't be done, give it up with {ACCEPT}."

    @property
    def message(self) -> str:
        return f"{self.path} is {self.fault}. {self.repair}"


class DamagedFileError(DamageError):
    def __init__(self, damage: Damage) -> None:
        super().__init__(damage)
        self.damage = damage

    def __str__(self) -> str:
        return self.damage.message


def is_given_up(damage: Damage, accepted_paths: Collection[str]) -> bool:
    """Accepting a loss sets the file aside, so damage to one that is there again is new."""
    return damage.fault == "missing" and damage.path in accepted_paths


def damage_at(path: Path, root: Path) -> DamagedFileError:
    """A lost folder is one loss, however many files it held."""
    lost = path if path.parent.is_dir() else path.parent
    return DamagedFileError(Damage(lost.relative_to(root).as_posix(), "damaged" if lost.exists() else "missing"))
