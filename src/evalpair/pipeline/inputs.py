"""Reads files, folders and tables as a baseline and its candidates, where there is no workspace."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalpair.errors import EvalpairError, InputError, suggestion
from evalpair.phrases import listing
from evalpair.plan import Layout
from evalpair.readers import Reading, Source, find_sources, names_its_datasets, read_frame, read_source
from evalpair.stats import thread_count
from evalpair.verify import ModelRuns

UNNAMED_DATASET = "eval"


def read_inputs(
    inputs: Sequence[Any], general: Layout, options: Layout, baseline: str | None = None, dataset: str | None = None
) -> tuple[list[ModelRuns], list[Path]]:
    """The baseline first, and the files that were passed over. `dataset` names single tables."""
    paths = [Path(given) if isinstance(given, str | os.PathLike) else None for given in inputs]
    roles = ["baseline", *(["candidate"] if len(inputs) == 2 else (f"candidate-{n}" for n in range(1, len(inputs))))]
    found = [find_sources(path, options) if path else ([], []) for path in paths]
    with ThreadPoolExecutor(thread_count()) as pool:
        pending = [
            [pool.submit(read_source, source, general, options) for source in sources]
            if path
            else [pool.submit(read_frame, given, role, UNNAMED_DATASET, general.overridden_by(options))]
            for given, path, role, (sources, _) in zip(inputs, paths, roles, found, strict=True)
        ]
    readings = [_joined(path, [part.result() for part in parts]) for path, parts in zip(paths, pending, strict=True)]
    models = []
    for reading, label in zip(readings, _labels(paths, readings, roles), strict=True):
        runs = reading.labelled(label)
        if reading.holds_several_models and len(inputs) > 1:
            runs = [replace(run, model=f"{label}/{run.model}") for run in runs]
        for model in dict.fromkeys(run.model for run in runs):
            distinct = {run.run_id: run for run in runs if run.model == model}
            models.append(ModelRuns(model, list(distinct.values()), reading.unreadable))
    return _pair_single_tables(_ordered(models, baseline), paths, dataset), [
        path for _, passed in found for path in passed
    ]


def _joined(path: Path | None, parts: Sequence[Reading]) -> Reading:
    whole = Reading([run for part in parts for run in part.runs], [file for part in parts for file in part.unreadable])
    if whole.unreadable and not whole.runs:
        raise EvalpairError("\n".join(dict.fromkeys(file.message for file in whole.unreadable)))
    if not whole.runs:
        raise InputError(path, "it holds no eval files. If their names hide the format, give --format.")
    return whole


def _labels(paths: Sequence[Path | None], readings: Sequence[Reading], roles: list[str]) -> list[str]:
    """The first kind of name that tells the inputs apart."""
    places = [path.resolve() if path else Path(role) for path, role in zip(paths, roles, strict=True)]
    own = [place.name if place.is_dir() else Source(place).dataset for place in places]
    stated = [
        name if reading.holds_several_models else max(run.model for run in reading.runs) or name
        for reading, name in zip(readings, own, strict=True)
    ]
    parents = [place.parent.name for place in places]
    for labels in (stated, own, parents, [place.name for place in places]):
        if all(labels) and len(set(labels)) == len(labels):
            return labels
    return roles


def _ordered(models: list[ModelRuns], baseline: str | None) -> list[ModelRuns]:
    names = [side.model for side in models]
    if len(models) < 2:
        raise EvalpairError(f"Only one model was found ({names[0]}). Give a baseline and at least one candidate.")
    if baseline and baseline not in names:
        fix = suggestion(baseline, names) or f" The models are: {listing(names, 20)}."
        raise EvalpairError(f"No model is called '{baseline}'.{fix}")
    return sorted(models, key=lambda side: side.model != (baseline or names[0]))


def _pair_single_tables(models: list[ModelRuns], paths: Sequence[Path | None], dataset: str | None) -> list[ModelRuns]:
    if any(len(side.runs) > 1 or side.unreadable or names_its_datasets(side.runs[0].format) for side in models):
        return models
    names = {side.runs[0].dataset for side in models}
    if not dataset and len(names) > 1:
        names = {path.resolve().parent.name if path else "" for path in paths}
    dataset = dataset or (min(names) if len(names) == 1 and all(names) else UNNAMED_DATASET)
    return [replace(side, runs=[replace(side.runs[0], dataset=dataset)]) for side in models]
