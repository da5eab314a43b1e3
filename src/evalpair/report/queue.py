"""The inspection queue in the terminal."""

from collections.abc import Sequence

from evalpair.phrases import count
from evalpair.report.cells import queue_cells
from evalpair.report.terminal import say, show_table
from evalpair.rows.comparison import (
    QueueRow,
)

EXCERPT_LENGTH = 200


def show_queue(entries: Sequence[QueueRow], most: int, with_text: bool) -> None:
    groups: dict[tuple[int | None, str], list[QueueRow]] = {}
    for entry in entries:
        groups.setdefault((entry["result_id"], entry["metric"]), []).append(entry)
    for (_, metric), group in groups.items():
        datasets = {entry["dataset"] for entry in group}
        say(f"{metric} on {min(datasets) if len(datasets) == 1 else count(len(datasets), 'dataset')}", "bold")
        rows = [
            ({"dataset": entry["dataset"]} if len(datasets) > 1 else {}) | queue_cells(entry) for entry in group[:most]
        ]
        show_table([{name: cell for name, cell in row.items() if any(other[name] for other in rows)} for row in rows])
        if with_text:
            for entry in group[:most]:
                _show_texts(entry)
        if len(group) > most:
            say(f"{len(group) - most} more; see --limit.", "dim")
        say()
    if not entries:
        say("The queue has no such entries.")


def _show_texts(entry: QueueRow) -> None:
    texts = {"input": entry["input"], "baseline": entry["baseline_output"], "candidate": entry["candidate_output"]}
    prefix = entry["unit_id"]
    for label, text in texts.items():
        if text:
            line = " ".join(text.split())
            excerpt = f"{line[:EXCERPT_LENGTH]}…" if len(line) > EXCERPT_LENGTH else line
            say(f"{prefix}  {label + ':':<11}{excerpt}")
            prefix = " " * len(prefix)  # only the first line names the unit
