"""What lm-evaluation-harness's results file says about each task."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from evalpair.files import state_of
from evalpair.readers.credentials import safe_name, safe_settings
from evalpair.readers.documents import Json, expecting, load_document


@dataclass(frozen=True)
class Task:
    model: str = ""
    n_documents: int | None = None
    n_original: int | None = None  # before --limit
    rows_hash: str | None = None
    reported: dict[tuple[str, str], float] = field(default_factory=dict)  # by metric and filter; NaN if no number
    filters: list[str] = field(default_factory=list)
    aggregations: dict[str, str] = field(default_factory=dict)
    higher_is_better: dict[str, bool | None] = field(default_factory=dict)
    generates_text: bool = False
    has_images: bool = False
    groups: tuple[str, ...] = ()
    settings: dict[str, str] = field(default_factory=dict)


def read_tasks(path: Path) -> Mapping[str, Task]:
    return _tasks(path, state_of(path))


@lru_cache(maxsize=4)  # each of a run's samples files asks, and there can be thousands
def _tasks(path: Path, _state: object) -> Mapping[str, Task]:
    with expecting("lm-evaluation-harness", path):
        results = load_document(path)
        return {name: _task(results, name) for name in results["configs"] if name in results["results"]}


def _task(results: Json, name: str) -> Task:
    config, general = results["configs"][name], results.get("config") or {}
    keys = [key.partition(",") for key in results["results"][name] if "," in key]
    reported = {
        (metric, kind): _total(results["results"][name][f"{metric},{kind}"])
        for metric, _, kind in keys
        if not metric.endswith("_stderr")
    }
    settings = {
        "model": safe_name(results.get("model_name") or "") or None,
        "task_version": results.get("versions", {}).get(name),
        "num_fewshot": results.get("n-shot", {}).get(name),
        "chat_template_sha": results.get("chat_template_sha"),
        "system_instruction_sha": results.get("system_instruction_sha"),
    }
    return Task(
        model=safe_name(results.get("model_name") or ""),
        n_documents=results.get("n-samples", {}).get(name, {}).get("effective"),
        n_original=results.get("n-samples", {}).get(name, {}).get("original"),
        rows_hash=(results.get("task_hashes") or {}).get(name),
        reported=reported,
        filters=[one["name"] for one in config.get("filter_list") or []]
        or list(dict.fromkeys(kind for _, kind in reported)),
        aggregations={
            _name_of(one["metric"]): str(one["aggregation"])
            for one in config.get("metric_list") or []
            if "aggregation" in one
        },
        higher_is_better=dict(results.get("higher_is_better", {}).get(name) or {}),
        generates_text=config.get("output_type") == "generate_until",
        has_images=bool(config.get("doc_to_image")),
        groups=tuple(sorted(_groups_of(name, results.get("group_subtasks") or {}))),
        settings={key: str(value) for key, value in settings.items() if value is not None}
        | safe_settings("model_args", general.get("model_args"))
        | safe_settings("generate", config.get("generation_kwargs"))
        | safe_settings("generate", general.get("gen_kwargs")),
    )


def _total(value: object) -> float:
    """A NumPy number may be written as text."""
    try:
        return float(str(value))
    except ValueError:
        return math.nan


def _name_of(metric: object) -> str:
    """A task's own metric is recorded as the source of its function."""
    defined = re.search(r"^\s*def (\w+)", str(metric), re.MULTILINE)
    return defined[1] if defined else str(metric)


def _groups_of(name: str, subtasks: dict[str, list[str]]) -> Iterator[str]:
    for group, members in subtasks.items():
        if name in members and group != name:
            yield group
            yield from _groups_of(group, subtasks)
