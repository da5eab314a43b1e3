"""promptfoo's output. Each provider and prompt is a model."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalpair.errors import InputError
from evalpair.hashing import CONTENT_HASH_LENGTH, digest
from evalpair.plan import Layout
from evalpair.readers.assemble import Reading
from evalpair.readers.credentials import masked, safe_name, without_secrets
from evalpair.readers.documents import Json, expecting, load_document, load_lines
from evalpair.readers.harnesses.records import Record, labels_of, run_of
from evalpair.readers.reader import Preview, Reader, ReadRequest, suffix_of
from evalpair.run import COST, ERROR, LATENCY, OK, RESOURCES, TIMEOUT

_ERRORED = 2  # promptfoo's failureReason; 1 is a failed assertion
_OWN_METRICS = ("success", "score", *RESOURCES)


@dataclass(slots=True)
class _Row:
    record: Record
    column: tuple[int | None, str, str]  # position, provider, prompt
    test_index: int | None
    variables: str | None  # their hash
    case: str  # a hash of what else tells tests apart


class PromptfooReader(Reader):
    format = "promptfoo"

    def recognises(self, file: Preview) -> bool:
        return (
            file.has_keys("evalId", "results")
            or file.has_keys("gradingResult", "prompt")
            or file.has_keys("promptIdx", "prompt")
            or file.has_keys("results", "prompt", "raw", "vars", "success")
        )

    def read(self, request: ReadRequest) -> Reading:
        is_lines = suffix_of(request.path) in (".jsonl", ".ndjson")
        return _read(request.path, request.layout, request.dataset, is_lines)


def _read(path: Path, layout: Layout, dataset: str, is_lines: bool) -> Reading:
    def shrink(found: Json) -> Any:
        return (
            _row(found, layout)
            if {"success", "prompt"} <= found.keys() and ("vars" in found or "testCase" in found)
            else found
        )

    with expecting("promptfoo", path):
        if is_lines:
            rows, repeats = [_row(found, layout, f"line {number}") for number, found in load_lines(path)], 1
        else:
            document = load_document(path, shrink)
            summary = document["results"] if isinstance(document["results"], dict) else document
            rows, repeats = summary["results"], (document.get("runtimeOptions") or {}).get("repeat") or 1
            counted = sum(summary.get("stats", {}).get(kind, 0) for kind in ("successes", "failures", "errors"))
            if len(rows) < counted:
                raise InputError(path, f"it holds {len(rows):,} results, and its own totals count {counted:,}.")
        if not rows:
            raise InputError(path, "it holds no results.")
        _name_units(rows, repeats)
        columns: dict[tuple[int | None, str, str], list[_Row]] = defaultdict(list)
        for row in rows:
            columns[row.column].append(row)
        order = sorted(columns, key=lambda column: column[0] or 0)
        about = {"dataset": dataset, "source": str(path), "format": "promptfoo"}
        return Reading(
            [
                run_of(_numbered(columns[column]), model=model, settings={"prompt_hash": column[2]}, **about)
                for column, model in zip(order, _model_names(order), strict=True)
            ]
        )


def _row(row: Json, layout: Layout, place: str = "") -> _Row:
    case, response, length = row.get("testCase") or {}, row.get("response") or {}, layout.excerpt_length
    given = case.get("vars") or row.get("vars") or {}
    variables = {name: value for name, value in given.items() if not name.startswith("_")}
    assertions = without_secrets(case.get("assert") or [])  # a grader's key may change between runs
    metadata, output = case.get("metadata") or {}, response.get("output")
    item = {
        "unit_id": None if metadata.get("id") is None else str(metadata["id"]),
        "fingerprint": digest(variables, assertions, length=CONTENT_HASH_LENGTH) if variables or assertions else None,
        "input": masked("\n".join(f"{name}: {_text(value)}" for name, value in without_secrets(variables).items()))[
            :length
        ]
        or None,
        "output": None if output is None else _text(output)[:length] or None,
    }
    usage = response.get("tokenUsage") or {}
    is_cached = response.get("cached") or (usage.get("cached") and not usage.get("prompt"))
    named = {
        f"named.{name}" if name in _OWN_METRICS else name: value
        for name, value in (row.get("namedScores") or {}).items()
    }
    scores = {"success": float(row["success"]), **({"score": row["score"]} if "score" in row else {}), **named}
    scores |= {
        COST: row.get("cost"),
        LATENCY: None if is_cached else row.get("latencyMs") or None,
        "tokens": usage.get("total"),
    }
    attributes = labels_of("metadata", metadata, length) | labels_of("vars", variables, length)
    index, prompt, provider = row.get("testIdx"), row["prompt"], row.get("provider") or {}
    name = provider if isinstance(provider, str) else provider.get("label") or provider.get("id") or ""
    column = row.get("promptIdx"), safe_name(name), digest(prompt.get("label") or prompt.get("display"))
    record = Record(place or f"test {index}", item, scores, attributes, _status(row, response))
    return _Row(
        record, column, index, digest(variables) if variables else None, digest(case.get("description"), assertions)
    )


def _status(row: Json, response: Json) -> int:
    """promptfoo fills `error` for failed assertions too, so that field alone doesn't mean a missing result."""
    if "failureReason" in row:
        errored = row["failureReason"] == _ERRORED or row.get("error") == "No output"
    else:
        errored = bool(response.get("error") or (row.get("error") and response.get("output") is None))
    return OK if not errored else TIMEOUT if "timed out" in str(row.get("error")) else ERROR


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _name_units(rows: Sequence[_Row], repeats: int) -> None:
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


def _numbered(rows: Sequence[_Row]) -> list[Record]:
    seen: Counter[str | None] = Counter()
    for row in sorted(rows, key=lambda row: row.test_index or 0):
        seen[row.record.item["unit_id"]] += 1
        row.record.item["repeat"] = str(seen[row.record.item["unit_id"]])
    return [row.record for row in rows]


def _model_names(columns: Sequence[tuple[int | None, str, str]]) -> list[str]:
    prompts = list(dict.fromkeys(prompt for _, _, prompt in columns))
    names = [
        "/".join(filter(None, [provider, f"prompt-{prompts.index(prompt) + 1}" if len(prompts) > 1 else ""]))
        for _, provider, prompt in columns
    ]
    return [f"{name}#{place}" if names.count(name) > 1 else name for place, name in enumerate(names, 1)]
