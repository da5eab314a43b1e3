"""A comparison in the terminal."""

from collections.abc import Sequence

from evalpair.phrases import listing, number
from evalpair.report.cells import DECISION_LABELS, Views, by_comparison, result_cells, result_title, slice_cells
from evalpair.report.terminal import say, show_table
from evalpair.tables import Row, Tables

_STYLES = {"pass": "bold green", "fail": "bold red", "inconclusive": "bold yellow", "not_comparable": "bold magenta"}
NOTES_SHOWN, SLICES_SHOWN = 8, 12


def show_comparisons(tables: Tables) -> None:
    for views in by_comparison(tables):
        _show(views)
        say()


def _show(views: Views) -> None:
    (decision,) = views["decisions"]
    stored = f"  (plan {decision['plan']}, id {decision['comparison_id']})" * (decision["preregistered"] is not None)
    heading = f"{DECISION_LABELS[decision['decision']]}  {decision['candidate']} against {decision['baseline']}{stored}"
    say(heading, _STYLES[decision["decision"]])
    show_table([result_cells(row) for row in views["results"]])
    say(decision["summary"])
    if views["slices"] and decision["preregistered"] is None:  # a workspace has its reports for this
        _show_slices(views)
    checks = [row for row in views["checks"] if row["message"] not in decision["summary"]]
    notes = [*_grouped(checks), *_details(views)]
    for note in notes[:NOTES_SHOWN]:
        say(f"  {note}", "dim")
    if len(notes) > NOTES_SHOWN:
        say(f"  {len(notes) - NOTES_SHOWN} more notes are in the `checks` and `flags` views (--json).", "dim")
    say(f"Next: {decision['next_step']}")


def _show_slices(views: Views) -> None:
    for result in views["results"]:
        slices = [row for row in views["slices"] if row["result_id"] == result["result_id"]]
        largest = sorted(slices, key=lambda row: (not row["against_the_mean"], -abs(row["share_of_change"] or 0)))
        if slices:
            say(
                f"Slices of {result_title(result)}"
                + f" ({SLICES_SHOWN} of {len(slices)})" * (len(slices) > SLICES_SHOWN)
            )
            show_table([slice_cells(row, result["alpha"]) for row in largest[:SLICES_SHOWN]])


def _grouped(checks: Sequence[Row]) -> list[str]:
    datasets: dict[tuple[str, str], list[str]] = {}
    for row in checks:
        datasets.setdefault((row["severity"], row["message"]), []).extend(filter(None, [row["dataset"]]))
    return [
        f"{severity}{f' ({listing(names, 3)})' if names else ''}: {message}"
        for (severity, message), names in datasets.items()
    ]


def _details(views: Views) -> list[str]:
    titles = {row["result_id"]: result_title(row) for row in views["results"]}
    notes = [f"flag ({titles[row['result_id']]}): {row['message']} {row['next_step']}" for row in views["flags"]]
    for row in views["results"]:
        if row["n_missing"]:
            notes.append(
                f"missing ({row['metric']} on {row['dataset']}): {row['n_missing']:,} of the units lack a result "
                f"on one side or both; the treatment shown is {row['on_missing']}."
            )
    if len(views["results"]) == 1 and (row := views["results"][0])["both_pass"] is not None:
        notes.append(
            f"pairs: {row['both_pass']:,} both pass, {row['only_baseline_passes']:,} only the baseline, "
            f"{row['only_candidate_passes']:,} only the candidate, {row['both_fail']:,} neither."
        )
    if views["results"]:
        notes.append(f"alpha: {number(views['results'][0]['alpha'])} at each end of an interval; p is two-sided.")
    return notes
