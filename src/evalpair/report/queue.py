"""The inspection queue in the terminal."""

from collections.abc import Sequence

from evalpair.phrases import count
from evalpair.report.cells import queue_cells
from evalpair.report.terminal import say, show_table
from evalpair.tables import Row

EXCERPT = 200
_TEXTS = {"input": "input", "baseline_output": "baseline", "candidate_output": "candidate"}


def show_queue(entries: Sequence[Row], most: int, with_text: bool) -> None:
    groups: dict[tuple[int | None, str], list[Row]] = {}
    for entry in entries:
        groups.setdefault((entry["result_id"], entry["metric"]), []).append(entry)
    for (_, metric), group in groups.items():
        datasets = {entry["dataset"] for entry in group}
        say(f"{metric} on {min(datasets) if len(datasets) == 1 else count(len(datasets), 'dataset')}", "bold")
        rows = [
            ({"dataset": entry["dataset"]} if len(datasets) > 1 else {}) | queue_cells(entry) for entry in group[:most]
        ]
        show_table([{name: cell for name, cell in row.items() if any(other[name] for other in rows)} for row in rows])
        for entry in group[: most if with_text else 0]:
            texts = {label: " ".join(entry[name].split()) for name, label in _TEXTS.items() if entry[name]}
            for position, (label, text) in enumerate(texts.items()):
                say(
                    f"{'' if position else entry['unit_id']:<{len(entry['unit_id'])}}  "
                    f"{label + ':':<11}{text[:EXCERPT]}{'…' * (len(text) > EXCERPT)}"
                )
        if len(group) > most:
            say(f"{len(group) - most} more; see --limit.", "dim")
        say()
    if not entries:
        say("The queue has no such entries.")
