"""lm-evaluation-harness's samples, checked against its results file."""

import math
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalpair.errors import InputError
from evalpair.plan import Layout
from evalpair.readers.assemble import Locate, Reading, assemble
from evalpair.readers.credentials import is_secret
from evalpair.readers.harnesses.documents import Json, expecting, load_document, load_lines
from evalpair.readers.harnesses.lm_eval_files import companions, task_of
from evalpair.readers.harnesses.lm_eval_results import Task, read_tasks
from evalpair.readers.tables.grid import INPUT_HASH
from evalpair.readers.tables.json_rows import open_json
from evalpair.readers.tables.numbers import parse_scores
from evalpair.readers.text import head_of
from evalpair.run import TEXT, UNGRADED, Floats, Indices, Run, Score, Unreadable

_HASHES = ("doc_hash", "target_hash", "prompt_hash")
_NOT_METRICS = {
    "doc_id",
    "doc",
    "target",
    "arguments",
    "resps",
    "filtered_resps",
    "filter",
    "metrics",
    *_HASHES,
}
_NOT_A_MEAN = "the harness computes it over the whole task, so it is no mean of rows"


def read_lm_eval(connection: duckdb.DuckDBPyConnection, path: Path, layout: Layout, dataset: str) -> Reading:
    name = task_of(path)
    if name is None and '"doc_id"' not in head_of(path):
        return _check_samples_exist(path)
    tasks = [read_tasks(results) for results in companions(path)]
    task = next((found[name] for found in tasks if name and name in found), Task())
    with expecting("lm-evaluation-harness", path):
        return Reading([_read_samples(connection, path, layout, name or dataset, task)])


def _check_samples_exist(path: Path) -> Reading:
    """The harness only warns when it fails to write a samples file."""
    present = set(map(task_of, companions(path)))
    problem = "{}: no samples file for {} has its timestamp. Copy that too, or rerun with --log_samples."
    tasks = read_tasks(path).items()
    return Reading(
        unreadable=[
            Unreadable(str(path), name, problem.format(path, name), task.groups)
            for name, task in tasks
            if name not in present
        ]
    )


def _read_samples(
    connection: duckdb.DuckDBPyConnection, path: Path, layout: Layout, dataset: str, task: Task
) -> Run:
    first = _first_record(path)
    metrics = (
        list(dict.fromkeys(metric for metric, _ in task.reported))
        or first.get("metrics")
        or [key for key in first if key not in _NOT_METRICS]
    )
    lists = [metric for metric in metrics if isinstance(first.get(metric), list | dict)]
    document = first["doc"] if isinstance(first.get("doc"), dict) else {}
    attributes = {
        f"doc.{key}".lower(): ("doc", key)
        for key, value in document.items()
        if not isinstance(value, list | dict) and not is_secret(key)
    }
    fields: dict[str, tuple[str, ...]] = {
        name: (name,) for name in ("doc_id", "filter", *_HASHES)
    } | attributes
    fields |= {
        "input": ("doc",),
        "output": ("resps", "0", "0") if task.generates_text else ("filtered_resps",),
    }
    fields |= {f"metric {metric}": (metric,) for metric in metrics if metric not in lists}
    with open_json(connection, path, layout.encoding, lines=True, fields=fields) as grid:
        texts = {"input": "input", "output": "output"}
        rows = grid.fetch(
            ["doc_id", "filter", *_HASHES], texts, layout.excerpt_length, hash_input="doc_hash" not in first
        )
        if rows["doc_id"].null_count:
            raise InputError(
                path,
                "the record has no doc_id.",
                grid.locate(pc.index(pc.is_null(rows["doc_id"]), True).as_py()),
            )
        by_filter = _rows_by_filter(path, rows, task, grid.locate)
        documents = next(iter(by_filter.values()))
        scores, directions, not_compared = {}, {}, {}
        for metric in metrics:
            values = None if metric in lists else _values(path, rows, metric, grid.locate)
            for kind, chosen in by_filter.items():
                if task.reported and (metric, kind) not in task.reported:
                    continue
                suffix = "" if kind == "none" else f",{kind}"
                if values is not None and metric == "perplexity":
                    # The rows hold log-likelihoods, for which the recorded direction is the wrong way round.
                    not_compared[metric + suffix] = "it is no mean of rows; its logarithm, log_perplexity, is"
                    scores["log_perplexity" + suffix], directions["log_perplexity" + suffix] = (
                        -values[chosen],
                        "lower",
                    )
                elif (
                    why := _NOT_A_MEAN
                    if values is None
                    else _why_not_a_mean(values[chosen], metric, kind, task)
                ):
                    not_compared[metric + suffix] = why
                elif values is not None:
                    scores[metric + suffix] = values[chosen]
                    if (higher := task.higher_is_better.get(metric)) is not None:
                        directions[metric + suffix] = "higher" if higher else "lower"
        chosen_rows = rows if len(documents) == len(rows) else rows.take(documents)
        return assemble(
            _items(chosen_rows),
            {
                name: Score(values, np.where(np.isnan(values), UNGRADED, 0).astype(np.int8))
                for name, values in scores.items()
            },
            {name: chosen_rows[name] for name in attributes},
            lambda row: grid.locate(int(documents[row])),
            model=task.model,
            dataset=dataset,
            source=str(path),
            format="lm_eval",
            settings=task.settings,
            directions=directions,
            not_compared=not_compared,
            groups=task.groups,
        )


def _first_record(path: Path) -> Json:
    if head_of(path).lstrip().startswith("["):  # version 0.4.2 wrote one array
        return load_document(path, _only_the_first())[0]
    for _, record in load_lines(path):
        return dict(record)
    raise InputError(path, "it is empty. Copy it again.")


def _only_the_first() -> Any:
    seen: list[Json] = []

    def shrink(found: Json) -> Json:
        if "doc_id" in found and "resps" in found:
            seen[:] = seen or [found]
            return seen[0]
        return found

    return shrink


def _rows_by_filter(path: Path, rows: pa.Table, task: Task, locate: Locate) -> dict[str, Indices]:
    """Each filter writes its own row for a document. The rows come back in one order of documents."""
    ids = rows["doc_id"].combine_chunks()
    kinds = task.filters or ["none"]
    if rows["filter"].null_count:  # before 0.4.7 the filters were unlabelled, and written one after another
        groups = dict(zip(kinds, np.array_split(np.arange(len(ids)), len(kinds)), strict=True))
    else:
        kinds = list(
            dict.fromkeys([*(kind for _, kind in task.reported), *rows["filter"].unique().to_pylist()])
        )
        groups = {
            kind: pc.indices_nonzero(pc.equal(rows["filter"], kind)).to_numpy().astype(np.intp)
            for kind in kinds
        }
    expected = task.n_documents or max(map(len, groups.values()))
    if any(len(group) != expected for group in groups.values()):
        counts = f"{len(ids):,} rows, and the results file counts {expected:,} documents"
        each = f" for each of {len(groups)} filters" * (len(groups) > 1)
        raise InputError(path, f"it has {counts}{each}. Copy the whole file again.")
    first = ids.take(next(iter(groups.values())))
    for kind, group in list(groups.items())[1:]:
        places = pc.index_in(first, ids.take(group))
        if places.null_count:
            raise InputError(
                path, f"the filter {kind} has no row for doc_id {first.filter(pc.is_null(places))[0]}."
            )
        groups[kind] = group[places.to_numpy()]
    return groups


def _values(path: Path, rows: pa.Table, metric: str, locate: Locate) -> Floats:
    parsed = parse_scores(rows[f"metric {metric}"].combine_chunks(), ".", False)
    if parsed.n_unreadable:
        raise InputError(path, f"in {metric}, {parsed.problem}.", locate(parsed.first_unreadable))
    return parsed.values


def _why_not_a_mean(values: Floats, metric: str, kind: str, task: Task) -> str | None:
    """Where a task defines its own aggregation, the number that it reported is the test."""
    aggregation, reported = task.aggregations.get(metric, "mean"), task.reported.get((metric, kind))
    if aggregation in ("mean", "nanmean"):
        return None
    is_the_mean = isinstance(reported, int | float) and math.isclose(values.mean(), reported, abs_tol=1e-9)
    return None if is_the_mean and aggregation != "median" else _NOT_A_MEAN


def _items(rows: pa.Table) -> dict[str, pa.Array]:
    halves = [pc.utf8_slice_codeunits(rows[name], 0, 16) for name in ("doc_hash", "target_hash")]
    content = pc.binary_join_element_wise(halves[0], pc.fill_null(halves[1], ""), pa.scalar("", TEXT))
    return {
        "unit_id": rows["doc_id"],
        "fingerprint": content,
        "prompt_hash": pc.utf8_slice_codeunits(rows["prompt_hash"], 0, 32),
        "input": rows["input"],
        "output": rows["output"],
        **({"input_hash": rows[INPUT_HASH]} if INPUT_HASH in rows.column_names else {}),
    }
