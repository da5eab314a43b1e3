"""One result of promptfoo, cut down to what a run needs."""

import json
from dataclasses import dataclass
from typing import Any

from evalpair.hashing import CONTENT_HASH_LENGTH, digest
from evalpair.plan import Layout
from evalpair.readers.credentials import masked, safe_name, without_secrets
from evalpair.readers.documents import Json
from evalpair.readers.harnesses.promptfoo_grading import Rubric, assertion_count, grader_failed, rubric_of
from evalpair.readers.harnesses.records import Record, labels_of
from evalpair.run import COST, ERROR, LATENCY, OK, RESOURCES, TIMEOUT

Column = tuple[int | None, str, str]  # position, provider, prompt

_ERRORED = 2  # promptfoo's failureReason; 1 is a failed assertion
_OWN_METRICS = ("success", "score", *RESOURCES)


@dataclass(slots=True)
class Row:
    record: Record
    column: Column
    test_index: int | None
    variables: str | None  # their hash
    case: str  # a hash of what else tells tests apart
    rubric: Rubric
    weights: dict[str, float]  # of each named score, in promptfoo's total
    is_weighted: bool  # older versions add up a test's assertions, where newer ones take their weighted mean
    grader_failed: bool

    @property
    def unit_id(self) -> str:
        return self.record.item["unit_id"] or ""


def metric_name(named_score: str) -> str:
    return f"named.{named_score}" if named_score in _OWN_METRICS else named_score


def row_of(row: Json, layout: Layout, rubrics: dict[str, Rubric], place: str = "") -> Row:
    """`rubrics` holds those seen so far, since every column and repeat has the same tests."""
    case, response, length = row.get("testCase") or {}, row.get("response") or {}, layout.excerpt_length
    given = case.get("vars") or row.get("vars") or {}
    variables = {name: value for name, value in given.items() if not name.startswith("_")}
    assertions = without_secrets(case.get("assert") or [])  # a grader's key may change between runs
    metadata, output = case.get("metadata") or {}, response.get("output")
    index, prompt, provider = row.get("testIdx"), row["prompt"], row.get("provider") or {}
    shown = "\n".join(f"{name}: {_text(value)}" for name, value in without_secrets(variables).items())
    fingerprint = digest(variables, assertions, length=CONTENT_HASH_LENGTH)
    item = {
        "unit_id": None if metadata.get("id") is None else str(metadata["id"]),
        "fingerprint": fingerprint if variables or assertions else None,
        "prompt_hash": digest(prompt["raw"]) if prompt.get("raw") else None,
        "input": masked(shown)[:length] or None,
        "output": None if output is None else _text(output)[:length] or None,
    }
    usage = response.get("tokenUsage") or {}
    is_cached = response.get("cached") or (usage.get("cached") and not usage.get("prompt"))
    named, grading = row.get("namedScores") or {}, row.get("gradingResult") or {}
    scores = {"success": float(row["success"]), **({"score": row["score"]} if "score" in row else {})}
    scores |= {metric_name(name): value for name, value in named.items()}
    scores |= {
        COST: row.get("cost"),
        LATENCY: None if is_cached else row.get("latencyMs") or None,
        "tokens": usage.get("total"),
    }
    attributes = labels_of("metadata", metadata, length) | labels_of("vars", variables, length)
    label = provider if isinstance(provider, str) else provider.get("label") or provider.get("id") or ""
    stated, status = grading.get("namedScoreWeights") or {}, _status(row, response)
    if (key := f"{fingerprint}{case.get('options')}") not in rubrics:
        rubrics[key] = rubric_of(case, variables)
    return Row(
        Record(place or f"test {index}", item, scores, attributes, status),
        column=(row.get("promptIdx"), safe_name(label), digest(prompt.get("label") or prompt.get("display"))),
        test_index=index,
        variables=digest(variables) if variables else None,
        case=digest(case.get("description"), assertions),
        rubric=rubrics[key],
        weights={name: stated[name] if name in stated else assertion_count(grading, name) for name in named},
        is_weighted=bool(stated),
        grader_failed=status == OK and grader_failed(grading),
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
