"""promptfoo's output. Each provider and prompt is a model."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalpair.errors import InputError
from evalpair.hashing import digest
from evalpair.phrases import listing
from evalpair.plan import Layout
from evalpair.readers.assemble import Reading
from evalpair.readers.documents import Json, expecting, load_document, load_lines
from evalpair.readers.harnesses.promptfoo_grading import Rubric, judge_settings
from evalpair.readers.harnesses.promptfoo_metrics import judged_run, mark_partial_scores
from evalpair.readers.harnesses.promptfoo_rows import Column, Row, row_of
from evalpair.readers.harnesses.records import Record
from evalpair.readers.reader import Preview, Reader, ReadRequest, suffix_of
from evalpair.run import CLUSTER

# The export repeats these columns for each provider and prompt. A prompt, and so the header, can span lines.
_CSV_HEADER = re.compile(r'"?,"?Status"?,"?Score"?,"?Named Scores"?,.*Grader Reason"?,"?Comment')


class PromptfooReader(Reader):
    format = "promptfoo"

    def recognises(self, file: Preview) -> bool:
        return (
            file.has_keys("evalId", "results")
            or file.has_keys("gradingResult", "prompt")
            or file.has_keys("promptIdx", "prompt")
            or file.has_keys("results", "prompt", "raw", "vars", "success")
            or (file.suffix == ".csv" and bool(_CSV_HEADER.search(file.head)))
        )

    def read(self, request: ReadRequest) -> Reading:
        if suffix_of(request.path) == ".csv":
            problem = "it is promptfoo's CSV export, which leaves out the tests and their graders."
            raise InputError(request.path, f"{problem} Export JSON: `promptfoo eval --output results.json`.")
        is_lines = suffix_of(request.path) in (".jsonl", ".ndjson")
        return _read(request.path, request.layout, request.dataset, is_lines)


def _read(path: Path, layout: Layout, dataset: str, is_lines: bool) -> Reading:
    rubrics: dict[str, Rubric] = {}

    def shrink(found: Json) -> Any:
        is_row = {"success", "prompt"} <= found.keys() and ("vars" in found or "testCase" in found)
        return row_of(found, layout, rubrics) if is_row else found

    with expecting("promptfoo", path):
        if is_lines:
            document = {"results": [row_of(row, layout, rubrics, f"line {number}") for number, row in load_lines(path)]}
        else:
            document = load_document(path, shrink)
        return _reading(document, source=str(path), dataset=dataset, format="promptfoo")


def _reading(document: Json, **about: str) -> Reading:
    summary = document["results"] if isinstance(document["results"], dict) else document
    rows: list[Row] = summary["results"]
    counted = sum(summary.get("stats", {}).get(kind, 0) for kind in ("successes", "failures", "errors"))
    if len(rows) < counted:
        raise InputError(about["source"], f"it holds {len(rows):,} results, and its own totals count {counted:,}.")
    if not rows:
        raise InputError(about["source"], "it holds no results.")
    _name_units(rows, (document.get("runtimeOptions") or {}).get("repeat") or 1)
    notes = [*_split_variants(rows), *mark_partial_scores(rows)]
    columns: dict[Column, list[Row]] = defaultdict(list)
    for row in rows:
        columns[row.column].append(row)
    order = sorted(columns, key=lambda column: column[0] or 0)
    headers = _headers(summary)
    if order[0][0] is not None and (empty := set(range(len(headers))) - {column[0] for column in order}):
        notes.append(f"The file has no results for its columns {listing([place + 1 for place in sorted(empty)])}.")
    derived = [metric["name"] for metric in (document.get("config") or {}).get("derivedMetrics") or []]
    runs = []
    for column, model in zip(order, _model_names(order), strict=True):
        own = columns[column]
        totals = headers.get(column[0]) or {}
        settings = {"prompt_hash": column[2], **_prompt_order(order)}
        settings |= judge_settings([(row.unit_id, row.rubric) for row in own])
        run = judged_run(own, _numbered(own), totals, derived, model=model, settings=settings, **about)
        runs.append(replace(run, notes=(*notes, *run.notes)))
    return Reading(runs)


def _headers(summary: Json) -> dict[int | None, Json | None]:
    """Each column's totals. Version 2 keeps them in its table, and earlier versions have none."""
    table = summary.get("table")
    prompts = summary.get("prompts") or (table["head"]["prompts"] if isinstance(table, dict) else [])
    return {place: prompt.get("metrics") for place, prompt in enumerate(prompts) if isinstance(prompt, dict)}


def _prompt_order(columns: Sequence[Column]) -> dict[str, str]:
    """Prompts are numbered by position, so `prompt-2` is one prompt in two files only if this setting agrees."""
    prompts = list(dict.fromkeys(prompt for _, _, prompt in columns))
    return {"prompt_order": digest(prompts)} if len(prompts) > 1 else {}


def _name_units(rows: Sequence[Row], repeats: int) -> None:
    """`--repeat` gives each repeat a new test index, so a unit is known by its content."""
    cases: dict[str | None, set[str]] = defaultdict(set)
    for row in rows:
        cases[row.variables].add(row.case)
    for row in rows:
        if row.variables:
            derived = row.variables if len(cases[row.variables]) == 1 else f"{row.variables}-{row.case[:8]}"
        else:  # the variables were stripped, and only the position is left
            derived = row.case if len(cases[None]) > 1 else f"test-{(row.test_index or 0) // repeats}"
        row.record.item["unit_id"] = row.record.item["unit_id"] or derived


def _split_variants(rows: Sequence[Row]) -> list[str]:
    """promptfoo makes a test of each element of a list of variables, and gives them all the same `metadata.id`."""
    contents: dict[tuple[Column, str], set[str | None]] = defaultdict(set)
    for row in rows:
        contents[row.column, row.unit_id].add(row.record.item["fingerprint"])
    shared = {unit_id for (_, unit_id), found in contents.items() if len(found) > 1}
    if not shared:
        return []
    for row in rows:
        row.record.attributes[CLUSTER] = row.unit_id
        if row.unit_id in shared:
            row.record.item["unit_id"] = f"{row.unit_id}/{(row.record.item['fingerprint'] or '')[:12]}"
    return [f"Different tests share an id ({listing(sorted(shared))}), so each is a unit and the id is their cluster."]


def _numbered(rows: Sequence[Row]) -> list[Record]:
    seen: Counter[str | None] = Counter()
    for row in sorted(rows, key=lambda row: row.test_index or 0):
        seen[row.record.item["unit_id"]] += 1
        row.record.item["repeat"] = str(seen[row.record.item["unit_id"]])
    return [row.record for row in rows]


def _model_names(columns: Sequence[Column]) -> list[str]:
    prompts = list(dict.fromkeys(prompt for _, _, prompt in columns))
    names = [
        "/".join(filter(None, [provider, f"prompt-{prompts.index(prompt) + 1}" if len(prompts) > 1 else ""]))
        for _, provider, prompt in columns
    ]
    return [f"{name}#{place}" if names.count(name) > 1 else name for place, name in enumerate(names, 1)]
