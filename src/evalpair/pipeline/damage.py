"""What damage to the store means for the work of a workspace."""

from pathlib import Path

from evalpair.pipeline.outcome import Problem
from evalpair.record.ledger import Ledger
from evalpair.store.commits import Store
from evalpair.store.damage import Damage
from evalpair.store.manifest import kind_of
from evalpair.views import LEDGER_VIEWS

RECORD_IS_INCOMPLETE = "part of the record is lost, and it could hide a fail. `evalpair check` names the repair"


def damage_problems(store: Store) -> list[Problem]:
    root = store.workspace.root
    return [Problem(str(root / damage.path), explained(store.ledger, damage)) for damage in store.find_damage()]


def explained(ledger: Ledger, damage: Damage) -> str:
    consequence = ""
    if any(gap["path"] == damage.path for gap in ledger.open_gaps):
        consequence = " Its rows could hide a fail, so nothing is judged, and earlier decisions are not in force."
    elif run := ledger.runs_by_id.get(damage.run_id or ""):
        consequence = f" It holds the run of {run['model']} on {run['dataset']}, from {run['source']}."
    elif kind_of(damage.path) in LEDGER_VIEWS or Path(damage.path).name.isdecimal():
        consequence = " Its part of the record is still known, so judging goes on."
    return f"{damage.path} is {damage.fault}.{consequence} {damage.repair}"


def why_it_waits(ledger: Ledger, run_id: str) -> str:
    run = ledger.runs_by_id[run_id]
    return (
        f"the stored run of {run['model']} on {run['dataset']} is damaged. Ingest {run['source']} again, "
        f"restore the run's file from a backup, or `evalpair withdraw {run_id}`"
    )
