"""Verifying every stored file and the sequence of commits, and giving up what can't be restored."""

from dataclasses import dataclass

from filelock import FileLock

from evalpair.pipeline.damage import explained
from evalpair.pipeline.reports import write_reports
from evalpair.rows.ledger import LossRow
from evalpair.store.commits import Store


@dataclass(frozen=True)
class DamagedPart:
    path: str
    fault: str
    repair: str
    message: str


@dataclass(frozen=True)
class Checked:
    n_commits: int
    damage: list[DamagedPart]
    blocks_judging: bool
    accepted_losses: list[LossRow]


def check(store: Store) -> Checked:
    found = store.find_damage(thorough=True)
    return Checked(
        store.last_commit + 1,
        [DamagedPart(one.path, one.fault, one.repair, explained(store.ledger, one)) for one in found],
        bool(store.ledger.open_gaps),
        [
            {"path": row["path"], "reason": row["reason"], "created_at": row["created_at"]}
            for row in store.ledger.losses
        ],
    )


def accept_loss(store: Store, reason: str) -> None:
    store.workspace.require_writable()
    with FileLock(store.workspace.run_lock):
        store.give_up(store.find_damage(thorough=True), reason)
    write_reports(store)
