"""Which format a file is in, from its name and its first characters."""

import re
from pathlib import Path

from evalpair.plan import Columns
from evalpair.readers.harnesses.lm_eval_files import companions, has_timestamp, task_of
from evalpair.readers.harnesses.retrieval import MEASURE, column_order
from evalpair.readers.text import head_of

_BINARY = {".parquet": "parquet", ".xlsx": "xlsx", ".xlsm": "xlsx"}
_TEXT = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl"}
SUFFIXES = _BINARY | _TEXT | {".eval": "inspect", ".trec_eval": "trec_eval"}


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def recognise(path: Path) -> str | None:
    suffix = suffix_of(path)
    if suffix in _BINARY or suffix == ".csv":
        return SUFFIXES[suffix]
    head = head_of(path)
    if task_of(path) and companions(path):
        return "lm_eval"
    if head.lstrip().startswith(("{", "[")) and suffix not in (".tsv", ".tab", ".log", ".md"):
        return _json_kind(path, head) or _TEXT.get(suffix)
    lines = [line for line in head.split("\n")[:-1][:200] or [head] if line.strip()]
    if re.search(r'(^|[,;\t|])[ "]*id[ "]*([,;\t|]|$)', lines[0] if lines else "", re.IGNORECASE):
        return _TEXT.get(suffix) or ("csv" if suffix == ".txt" else None)
    return column_order(lines) or SUFFIXES.get(suffix)


def _json_kind(path: Path, head: str) -> str | None:
    def has(*keys: str) -> bool:
        return all(re.search(rf'(?<!\\)"{key}"\s*:', head) for key in keys)

    if has("version", "status", "eval", "task") or has("eval", "task", "task_id"):
        return "inspect"
    if has("doc_id", "doc") and (has("resps") or task_of(path)):
        return "lm_eval"
    if re.match(r'\s*\{\s*"results"\s*:\s*\{', head) and (has("configs") or has("alias") or has_timestamp(path)):
        return "lm_eval"
    if (
        has("evalId", "results")
        or has("gradingResult", "prompt")
        or has("promptIdx", "prompt")
        or has("results", "prompt", "raw", "vars", "success")
    ):
        return "promptfoo"
    if has("query_id", "measure", "value") and re.match(
        r'\s*\{("(query_id|measure|value)": [^,]*,? ?){3}\s*(\n|$)', head
    ):
        return "ir_measures"
    return "pytrec_eval" if _holds_measures_by_query(head) and suffix_of(path) not in (".jsonl", ".ndjson") else None


def _holds_measures_by_query(head: str) -> bool:
    """A table keyed by id can open with `success` or `recall` too, but has other fields."""
    query = r'\s*"[^"]*"\s*:\s*\{\s*'
    found = re.match(rf'\s*\{{{query}(("[^"]+")[^{{}}]*)\}}\s*(\}}\s*$|,{query}(\2|\}}))', head)
    if not found:
        return False
    fields = re.findall(r'"([^"]+)"\s*:', found[1])
    return (
        not re.search(r'"\s*:\s*["\[tfn]', head)  # every value is a number
        and Columns.model_fields.keys().isdisjoint(fields)
        and 2 * sum(bool(MEASURE.fullmatch(name)) for name in fields) > len(fields)
    )
