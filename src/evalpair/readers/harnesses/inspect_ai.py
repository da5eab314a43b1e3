"""Inspect AI logs, as `.eval` archives or `.json`."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalpair.errors import InputError
from evalpair.hashing import CONTENT_HASH_LENGTH, digest
from evalpair.plan import Layout
from evalpair.readers import limits
from evalpair.readers.archives import Archive, open_archive
from evalpair.readers.assemble import Reading
from evalpair.readers.credentials import safe_name, safe_setting, safe_settings, without_secrets
from evalpair.readers.documents import Json, expecting, load_document, parse
from evalpair.readers.harnesses.records import Record, labels_of, run_of
from evalpair.readers.reader import Preview, Reader, ReadRequest
from evalpair.readers.tables.numbers import score_of
from evalpair.readers.text import head_of
from evalpair.run import CLUSTER, COST, ERROR, LATENCY, OK, RESOURCES, TIMEOUT, UNGRADED, Unreadable, find_name

_LETTERS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
# The chunked layout has a folder for each sample, with side files that aren't samples.
_SAMPLE_MEMBER = re.compile(r"samples/(.+_epoch_\d+)(\.json|/sample\.json)")


@dataclass(slots=True)
class _Sample:
    record: Record
    values: dict[str, Any]  # by scorer
    usage: dict[str, Any]  # by model


class InspectReader(Reader):
    format = "inspect"
    suffixes = (".eval",)
    names_its_datasets = True
    file_name_gives_dataset = False  # the log names its task, and its file name only resembles that

    def recognises(self, file: Preview) -> bool:
        return file.has_keys("version", "status", "eval", "task") or file.has_keys("eval", "task", "task_id")

    def read(self, request: ReadRequest) -> Reading:
        return _read(request.path, request.layout, is_archive=not head_of(request.path).lstrip().startswith("{"))


def _read(path: Path, layout: Layout, is_archive: bool) -> Reading:
    def shrink(found: Json) -> Any:
        return _sample(found, layout) if {"id", "epoch", "input", "target"} <= found.keys() else found

    if is_archive:
        with open_archive(path) as archive, expecting("Inspect", path):
            log = _read_archive(path, archive, layout)
    else:
        with expecting("Inspect", path):
            log = load_document(path, shrink)
    with expecting("Inspect", path):
        task = str(log["eval"]["task"])
    try:
        with expecting("Inspect", path):
            return _read_log(path, log, task, layout)
    except InputError as error:
        return Reading(unreadable=[Unreadable(str(path), task, str(error))])


def _read_archive(path: Path, archive: Archive, layout: Layout) -> Json:
    def member(name: str) -> Any:
        if archive.getinfo(name).file_size > limits.DOCUMENT_BYTES:
            raise InputError(path, f"it is larger than the limit of {limits.size(limits.DOCUMENT_BYTES)}.", name)
        return parse(archive.read(name), path, name)

    names = dict.fromkeys(archive.namelist())  # a rerun sample is appended under its old name, and the last is read
    if "header.json" not in names:
        return member("_journal/start.json") | {"status": "started"}
    samples = []
    for found in filter(None, map(_SAMPLE_MEMBER.fullmatch, names)):
        sample = member(found[0])
        if (beside := f"samples/{found[1]}/metadata.json") in names:
            sample["metadata"] = member(beside)
        samples.append(_sample(sample, layout))
    return member("header.json") | {"samples": samples}


def _sample(sample: Json, layout: Layout) -> _Sample:
    """Keeps only what a run needs. Error texts are left behind, since they hold paths and account names."""
    given, length = sample["input"], layout.excerpt_length
    # Messages have random ids, so only their content identifies the item.
    messages = [(None, given)] if isinstance(given, str) else [(one["role"], _content(one["content"])) for one in given]
    output = sample.get("output") or {}
    answer = output.get("completion") or "".join(
        _text(_content(one["message"]["content"])) for one in output.get("choices", [])[:1]
    )
    shown = "\n".join(
        [*(_text(content) for role, content in messages if role != "system"), *(sample.get("choices") or [])]
    )
    item = {
        "unit_id": str(sample["id"]),
        "repeat": str(sample["epoch"]),
        "fingerprint": digest(messages, sample.get("choices") or None, sample["target"], length=CONTENT_HASH_LENGTH),
        "input": shown[:length] or None,
        "output": answer[:length] or None,
    }
    values = {scorer: score.get("value") for scorer, score in (sample.get("scores") or {}).items()}
    limit = (sample.get("limit") or {}).get("type")
    status = ERROR if sample.get("error") else UNGRADED if sample.get("invalidation") else OK
    if status == OK and limit in ("time", "working") and not values:  # a limit is no error if it was scored
        status = TIMEOUT
    attributes = labels_of("metadata", sample.get("metadata"), length) | ({"limit": limit} if limit else {})
    place = f"sample {item['unit_id']}, epoch {item['repeat']}"
    record = Record(place, item, {LATENCY: sample.get("total_time")}, attributes, status)
    return _Sample(record, values, sample.get("model_usage") or {})


def _content(content: str | list[Json]) -> str | list[Any]:
    return content if isinstance(content, str) else [(part["type"], part.get(part["type"])) for part in content]


def _text(content: str | list[Any]) -> str:
    return content if isinstance(content, str) else "\n".join(value for kind, value in content if kind == "text")


def _read_log(path: Path, log: Json, task: str, layout: Layout) -> Reading:
    spec, samples = log["eval"], log.get("samples") or []
    _require_whole(path, log, samples)
    not_compared = _add_scores(path, samples, layout)
    if all(name in RESOURCES for sample in samples for name in sample.record.scores):
        raise InputError(path, "no sample has a score. Score the log with `inspect score`.")
    for reducer in spec.get("config", {}).get("epochs_reducer") or []:
        if reducer != "mean":
            not_compared[f"epochs reduced by {reducer}"] = "a unit's repeats are always averaged"
    cluster = next(_declared_clusters([spec.get("scorers"), log.get("results")]), None)
    for sample in samples:
        usage = sample.usage.get(spec["model"], {})  # other models in there are graders
        sample.record.scores |= {"tokens": usage.get("total_tokens"), COST: usage.get("total_cost")}
        if cluster and (label := sample.record.attributes.get(f"metadata.{cluster}".lower())) is not None:
            sample.record.attributes[CLUSTER] = label
    about = {"model": safe_name(spec["model"]), "dataset": task, "source": str(path), "format": "inspect"}
    records = [sample.record for sample in samples]
    return Reading([run_of(records, settings=_settings(spec), not_compared=not_compared, **about)])


def _require_whole(path: Path, log: Json, samples: Sequence[_Sample]) -> None:
    spec, results = log["eval"], log.get("results") or {}
    epochs = spec.get("config", {}).get("epochs") or max(
        Counter(one.record.item["unit_id"] for one in samples).values(), default=1
    )
    planned = results.get("total_samples") or len(spec.get("dataset", {}).get("sample_ids") or []) * epochs
    # A run can be cancelled after its last sample has been scored.
    has_ended = log["status"] == "success" or (
        log["status"] == "cancelled" and results.get("completed_samples") == planned
    )
    if not has_ended:
        raise InputError(
            path, f"the run is unfinished (its status is '{log['status']}'). Finish it with `inspect eval-retry`."
        )
    if log.get("invalidated") and all(sample.record.status != UNGRADED for sample in samples):
        raise InputError(path, "the log is marked as invalidated. Run it again.")
    if len(samples) < planned or not samples:
        raise InputError(
            path, f"it holds {len(samples):,} samples, and its header counts {planned:,}. Log every sample."
        )


def _add_scores(path: Path, samples: Sequence[_Sample], layout: Layout) -> dict[str, str]:
    """Each key of a dictionary score is a metric. It gets the scorer's name in front if two would clash."""
    leaves = [
        (sample.record, scorer, key, leaf)
        for sample in samples
        for scorer, value in sample.values.items()
        for key, leaf in (value.items() if isinstance(value, dict) else [(scorer, value)])
        if isinstance(value, dict) or not (leaf is None or (isinstance(leaf, float) and math.isnan(leaf)))
    ]
    owners = Counter(key for _, key in {(scorer, key) for _, scorer, key, _ in leaves})
    holds_single_values = {(scorer, key) for _, scorer, key, leaf in leaves if not isinstance(leaf, list | None)}
    not_compared = {}
    for record, scorer, key, leaf in leaves:
        name = f"{scorer}.{key}" if (owners[key] > 1 and key != scorer) or key in RESOURCES else key
        score = _LETTERS.get(leaf, score_of(leaf)) if isinstance(leaf, str) else math.nan if leaf is None else leaf
        if isinstance(score, int | float):
            record.scores[name] = float(score)
        elif isinstance(leaf, list) and (scorer, key) not in holds_single_values:
            not_compared[name] = "its values are lists"
        elif layout.scores and not find_name(name, layout.scores):
            not_compared[name] = f"its value in {record.place} is not a score"
        else:  # Inspect itself would count it as 0
            raise InputError(
                path, f"{name} is {str(leaf)[:60]!r}, which is not a score. Use a number, C, P, I or N.", record.place
            )
    scored = {scorer for _, scorer, _, _ in leaves}
    for sample in samples:
        found = sample.record.scores | dict.fromkeys(sample.values.keys() - scored)  # keeps unscored metrics
        sample.record.scores = {name: value for name, value in found.items() if name not in not_compared}
    return not_compared


def _declared_clusters(node: Any) -> Iterator[str]:
    """The metadata keys that the log's own standard errors are clustered by."""
    if isinstance(node, dict):
        for key in ("params", "options"):
            if isinstance(node.get(key), dict) and isinstance(node[key].get("cluster"), str):
                yield node[key]["cluster"]
    for inner in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _declared_clusters(inner)


def _settings(spec: Json) -> dict[str, str]:
    settings = {"model": safe_setting(spec["model"]), "task_version": str(spec.get("task_version", 0))}
    if spec.get("task_args"):
        settings["task_args"] = digest(without_secrets(spec["task_args"]))
    judges, prompts = set(), []
    for scorer in spec.get("scorers") or []:
        options = scorer.get("options") or {}
        if "model_graded" in scorer["name"] or options.get("model"):
            role = (spec.get("model_roles") or {}).get(options.get("model_role", "grader"))
            judges |= set(_model_names(options.get("model") or role or spec["model"]))  # the default grader is itself
            prompts.append([options.get("template"), options.get("instructions")])
    if judges:
        settings |= {"judge": ", ".join(sorted(judges)), "judge_prompt": digest(prompts)}
    return (
        settings
        | safe_settings("model_args", spec.get("model_args"))
        | safe_settings("generate", spec.get("model_generate_config"))
    )


def _model_names(model: Any) -> list[str]:
    if isinstance(model, list):
        return [name for one in model for name in _model_names(one)]
    return [safe_setting(str(model.get("model") if isinstance(model, dict) else model))]
