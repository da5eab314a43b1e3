"""A workspace's reports."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from evalpair.files import replace_file
from evalpair.pipeline.plans import stored_plans
from evalpair.report.cells import by_comparison
from evalpair.report.dossier import Dossier
from evalpair.report.exports import FORMATS, render
from evalpair.rows.keys import ComparisonKey
from evalpair.rows.ledger import DecisionRow
from evalpair.store.commits import Store
from evalpair.views import STORED_VIEWS

if TYPE_CHECKING:
    from evalpair.report.pages import PlanHistory

CANDIDATES_PLOTTED = 30


def dossiers_of(store: Store, decisions: Sequence[DecisionRow]) -> list[Dossier]:
    plans, runs = stored_plans(store), {row["run_id"]: row for row in store.runs}
    latest = {ComparisonKey.of(row): row["comparison_id"] for row in store.latest_decisions()}
    dossiers = []
    for views in by_comparison(store.load_comparisons(decisions)):
        (decision,) = views["decisions"]
        used = [
            _public("runs", runs[run_id]) for run_id in (*decision["baseline_run_ids"], *decision["candidate_run_ids"])
        ]
        signed = [
            _public("signatures", row)
            for row in store.signatures
            if ComparisonKey.of(row) == ComparisonKey.of(decision)
        ]
        newest = latest[ComparisonKey.of(decision)]
        dossiers.append(
            Dossier(
                views,
                plans[decision["plan_hash"]],
                used,
                signed,
                None if newest == decision["comparison_id"] else newest,
            )
        )
    return dossiers


def write_reports(store: Store, changed: Sequence[DecisionRow] = ()) -> None:
    """Writes the reports of these decisions, any that the index would link to and lacks, and the index."""
    folder = store.workspace.reports
    with FileLock(store.workspace.state / "reports.lock"):
        store.refresh()
        absent = [row for row in store.latest_decisions() if not (folder / f"{row['comparison_id']}.html").exists()]
        due = sorted(
            {row["comparison_id"]: row for row in (*changed, *absent, *_predecessors(store, absent))}.values(),
            key=lambda row: row["sequence"],
        )
        if not due and (folder / "index.html").exists():
            return
        (folder / "index.html").unlink(missing_ok=True)  # so that a crash below leaves no outdated one
        for _, together in groupby(due, key=lambda row: row["commit"]):
            for dossier in dossiers_of(store, list(together)):
                for format in reversed(FORMATS):  # the HTML comes last, since it marks the set as done
                    replace_file(folder / f"{dossier.decision['comparison_id']}.{format}", render([dossier], format))
        from evalpair.report.pages import index_page  # Matplotlib is slow to import

        replace_file(folder / "index.html", index_page(_histories(store)))


def _predecessors(store: Store, latest: Sequence[DecisionRow]) -> list[DecisionRow]:
    """Their reports must now say that they are superseded."""
    ids = {row["comparison_id"] for row in latest}
    earlier = {ComparisonKey.of(row): row for row in store.decisions if row["comparison_id"] not in ids}
    return [earlier[key] for row in latest if (key := ComparisonKey.of(row)) in earlier]


def _histories(store: Store) -> list["PlanHistory"]:
    from evalpair.report.pages import PlanHistory

    by_plan: dict[str, list[DecisionRow]] = defaultdict(list)
    for row in store.latest_decisions():
        by_plan[row["plan"]].append(row)
    histories = []
    for name, decisions in sorted(by_plan.items()):
        results = store.load_comparisons(decisions[-CANDIDATES_PLOTTED:], ["results"])["results"].to_pylist()
        results = [row for row in results if row["delta"] is not None]
        gates = [row for row in results if row["test"] != "monitor"] or results
        newest = [row for row in gates if row["comparison_id"] == gates[-1]["comparison_id"]]
        alike = [row for row in gates if all(row[key] == newest[0][key] for key in ("dataset", "metric", "slice"))]
        signatures = {row["candidate"]: row for row in store.signatures if row["plan"] == name}
        histories.append(PlanHistory(name, decisions, {row["comparison_id"]: row for row in alike}, signatures))
    return histories


def _public(view: str, row: Mapping[str, Any]) -> Any:
    """The row without its place in the store."""
    return {name: row[name] for name in STORED_VIEWS[view].columns}
