"""lm-evaluation-harness's samples, checked against its results file."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from evalpair.errors import EvalpairError, InputError
from evalpair.plan import Layout
from evalpair.readers.assemble import Reading, assemble
from evalpair.readers.documents import expecting
from evalpair.readers.harnesses.lm_eval_files import companions, has_timestamp, results_files, task_among, task_of
from evalpair.readers.harnesses.lm_eval_metrics import read_metrics
from evalpair.readers.harnesses.lm_eval_results import Task, read_tasks
from evalpair.readers.harnesses.lm_eval_rows import rows_by_filter
from evalpair.readers.harnesses.lm_eval_ruler import split_by_length
from evalpair.readers.harnesses.lm_eval_samples import Samples, read_samples
from evalpair.readers.reader import Preview, Reader, ReadRequest
from evalpair.readers.reconcile import reconciled, with_unjudgeable
from evalpair.readers.text import head_of
from evalpair.run import ITEMS, Run, Score, Unreadable


class LmEvalReader(Reader):
    format = "lm_eval"
    names_its_datasets = True

    def recognises(self, file: Preview) -> bool:
        if file.has_keys("doc_id", "doc") and (file.has_keys("resps") or task_of(file.path)):
            return True
        opens_with_results = file.is_json and bool(re.match(r'\s*\{\s*"results"\s*:\s*\{', file.head))
        return opens_with_results and (file.has_keys("configs") or file.has_keys("alias") or has_timestamp(file.path))

    def companions(self, path: Path) -> list[Path]:
        return companions(path)

    def parts(self, path: Path) -> list[Path]:
        return [] if task_of(path) else companions(path)

    def dataset_of(self, path: Path) -> str | None:
        return task_of(path)

    def groups_of(self, path: Path) -> tuple[str, ...]:
        with suppress(EvalpairError, OSError):
            if (task := task_of(path)) and (results := companions(path)):
                return read_tasks(results[0]).get(task, Task()).groups
        return ()

    def read(self, request: ReadRequest) -> Reading:
        needs_results = request.found_in_folder and not request.layout.format
        return _read(request.path, request.layout, request.dataset, needs_results)


def _read(path: Path, layout: Layout, dataset: str, needs_results: bool) -> Reading:
    if not task_of(path) and '"doc_id"' not in head_of(path):
        return _check_samples_exist(path)
    tasks = {name: task for results in results_files(path) for name, task in read_tasks(results).items()}
    name = task_among(path, tasks)
    if needs_results and name is None:  # the results file, with the counts to check, may still be coming
        raise InputError(
            path, "no results file beside it has its task and timestamp. Copy that too, or give --format lm_eval."
        )
    task = tasks[name] if name else Task()
    with expecting("lm-evaluation-harness", path):
        samples = read_samples(path, task, layout.excerpt_length)
        return Reading(_runs(path, samples, name or dataset, task))


def _check_samples_exist(path: Path) -> Reading:
    """Reports each task that has no samples file. The harness only warns when it fails to write one."""
    tasks = read_tasks(path)
    present = {
        task_among(other, tasks)
        for other in (companions(path) if has_timestamp(path) else path.parent.glob("*.jsonl*"))
    }
    problem = "{}: there is no samples file for {} from this run. Copy that too, or rerun with --log_samples."
    return Reading(
        unreadable=[
            Unreadable(str(path), name, problem.format(path, name), task.groups)
            for name, task in tasks.items()
            if name not in present
        ]
    )


def _runs(path: Path, samples: Samples, dataset: str, task: Task) -> list[Run]:
    rows = rows_by_filter(path, samples, task)
    metrics = read_metrics(samples, rows, task)
    notes = [*rows.notes, *metrics.notes]
    if samples.lacks_pixels:
        notes.append("The file doesn't hold its images or other media, so documents are matched by all else in them.")
    first = next(iter(rows.kept.values()))
    columns = samples.columns
    if len(first) < len(samples.lines):
        columns = {name: columns.pop(name).take(first) for name in list(columns)}
    run = assemble(
        {name: columns.pop(name) for name in ITEMS.names if name in columns},
        {name: Score(values, np.zeros(len(first), np.int8)) for name, values in metrics.values.items()},
        {name: columns.pop(name) for name in list(columns) if name.startswith("doc.")} | metrics.attributes,
        lambda row: samples.locate(int(first[row])),
        model=task.model,
        dataset=dataset,
        source=str(path),
        format="lm_eval",
        settings=task.settings | metrics.settings,
        units=metrics.units,
        directions=metrics.directions,
        ranges=metrics.ranges,
        groups=task.groups,
        notes=tuple(notes),
    )
    return split_by_length(reconciled(with_unjudgeable(run, metrics.unjudgeable), metrics.totals), metrics.lengths)
