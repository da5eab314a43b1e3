"""How lm-evaluation-harness names its files. One folder often holds many runs, told apart by timestamp."""

import re
from collections.abc import Collection
from pathlib import Path

_NAME = re.compile(
    r"(?P<samples>samples_)?(?P<stem>.+)_(?P<time>\d{4}-\d\d-\d\dT\d\d[-:]\d\d[-:]\d\d(\.\d+)?)\.jsonl?(\.gz)?"
)


def task_of(path: Path) -> str | None:
    """None unless this is a samples file."""
    found = _NAME.fullmatch(path.name)
    return found["stem"] if found and found["samples"] else None


def has_timestamp(path: Path) -> bool:
    return bool(_NAME.fullmatch(path.name))


def task_among(path: Path, tasks: Collection[str]) -> str | None:
    """Version 0.4.2 wrote no timestamp, and put the model's arguments before the task."""
    stem = re.sub(r"\.jsonl?(\.gz)?$", "", path.name)
    fitting = [
        task for task in tasks if task == task_of(path) or (not has_timestamp(path) and stem.endswith(f"_{task}"))
    ]
    return max(fitting, key=len, default=None)


def results_files(path: Path) -> list[Path]:
    return (
        companions(path)
        if has_timestamp(path)
        else [*path.parent.glob("results.json"), *path.parent.glob("results.json.gz")]
    )


def companions(path: Path) -> list[Path]:
    """A samples file's results file, or a results file's samples files."""
    own = _NAME.fullmatch(path.name)
    if not own:
        return []
    if own["samples"] and (usual := path.with_name(f"results_{own['time']}.json")).exists():
        return [usual]
    same_run = [other for other in sorted(path.parent.glob(f"[!.]*_{own['time']}.json*")) if has_timestamp(other)]
    return [other for other in same_run if bool(task_of(other)) != bool(own["samples"])]
