"""lm-evaluation-harness's samples, checked against its results file."""

import math
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from evalpair.errors import EvalpairError, InputError
from evalpair.plan import Layout
from evalpair.readers.assemble import Reading, assemble
from evalpair.readers.documents import expecting
from evalpair.readers.harnesses.lm_eval_files import companions, has_timestamp, results_files, task_among, task_of
from evalpair.readers.harnesses.lm_eval_results import Task, read_tasks
from evalpair.readers.harnesses.lm_eval_samples import Samples, read_samples
from evalpair.readers.reader import Preview, Reader, ReadRequest
from evalpair.readers.text import head_of
from evalpair.run import ITEMS, Floats, Indices, Run, Score, Unreadable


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
    metrics = list(dict.fromkeys(metric for metric, _ in task.reported))
    with expecting("lm-evaluation-harness", path):
        samples = read_samples(path, metrics, task.generates_text, layout.excerpt_length)
        return Reading([_run(path, samples, name or dataset, task)])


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


def _run(path: Path, samples: Samples, dataset: str, task: Task) -> Run:
    by_filter = _rows_by_filter(path, samples, task)
    scores, directions, not_compared = {}, {}, {}
    for metric, values in samples.values.items():
        for kind, rows in by_filter.items():
            name = metric if kind == "none" else f"{metric},{kind}"
            if task.reported and (metric, kind) not in task.reported:
                continue
            if values is not None and metric == "perplexity":
                # The rows hold log-likelihoods, for which the recorded direction is the wrong way round.
                not_compared[name] = "it is no mean of rows; its logarithm, log_perplexity, is"
                scores[f"log_{name}"], directions[f"log_{name}"] = -values[rows], "lower"
            elif values is None or not _is_a_mean(values[rows], metric, kind, task):
                not_compared[name] = "the harness computes it over the whole task, so it is no mean of rows"
            else:
                scores[name] = values[rows]
                if (higher := task.higher_is_better.get(metric)) is not None:
                    directions[name] = "higher" if higher else "lower"
    first = next(iter(by_filter.values()))
    columns = samples.columns
    if len(by_filter) > 1:
        columns = {name: columns.pop(name).take(first) for name in list(columns)}
    return assemble(
        {name: columns.pop(name) for name in ITEMS.names if name in columns},
        {name: Score(values, np.zeros(len(first), np.int8)) for name, values in scores.items()},
        {name: columns.pop(name) for name in list(columns) if name.startswith("doc.")},
        lambda row: samples.locate(int(first[row])),
        model=task.model,
        dataset=dataset,
        source=str(path),
        format="lm_eval",
        settings=task.settings,
        directions=directions,
        not_compared=not_compared,
        groups=task.groups,
    )


def _rows_by_filter(path: Path, samples: Samples, task: Task) -> dict[str, Indices]:
    """Each filter writes its own row for a document. The rows come back in one order of documents."""
    ids, labels = samples.columns["unit_id"], samples.columns["filter"]
    kinds = task.filters or ["none"]
    if labels.null_count:  # before 0.4.7 the filters were unlabelled, and written one after another
        groups = dict(zip(kinds, np.array_split(np.arange(len(ids)), len(kinds)), strict=True))
    else:
        kinds = list(dict.fromkeys([*(kind for _, kind in task.reported), *labels.unique().to_pylist()]))
        groups = {kind: pc.indices_nonzero(pc.equal(labels, kind)).to_numpy().astype(np.intp) for kind in kinds}
    expected = task.n_documents or max(map(len, groups.values()))
    if any(len(group) != expected for group in groups.values()):
        counts = f"{len(ids):,} rows, and the results file counts {expected:,} documents"
        each = f" for each of {len(groups)} filters" if len(groups) > 1 else ""
        raise InputError(path, f"it has {counts}{each}. Copy the whole file again.")
    first = ids.take(next(iter(groups.values())))
    for kind, group in list(groups.items())[1:]:
        places = pc.index_in(first, ids.take(group))
        if places.null_count:
            raise InputError(path, f"the filter {kind} has no row for doc_id {first.filter(pc.is_null(places))[0]}.")
        groups[kind] = group[places.to_numpy()]
    return groups


def _is_a_mean(values: Floats, metric: str, kind: str, task: Task) -> bool:
    """A task's own aggregation counts as a mean if the rows' mean equals the number that it reported."""
    aggregation, reported = task.aggregations.get(metric, "mean"), task.reported.get((metric, kind))
    agrees = isinstance(reported, int | float) and math.isclose(values.mean(), reported, abs_tol=1e-9)
    return aggregation in ("mean", "nanmean") or (agrees and aggregation != "median")
