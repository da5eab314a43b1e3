"""TREC's run files and qrels, as each query's documents."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from evalpair.errors import InputError
from evalpair.phrases import count
from evalpair.readers.outputs.lines import lines_of
from evalpair.readers.reader import Preview

Rankings = dict[str, dict[str, float]]
Judgments = dict[str, dict[str, int]]

_RUN_FIELDS = "query Q0 document rank score tag"
_QRELS_FIELDS = "query 0 document relevance"


def is_trec_run(file: Preview) -> bool:
    first_line = next(iter(file.plain_lines), "")
    return bool(re.fullmatch(r"\S+\s+[Qq]0\s+\S+\s+\d+\s+\S+\s+\S+", first_line.strip()))


def read_rankings(path: Path, encoding: str) -> Rankings:
    rankings: Rankings = {}
    for number, (query, _, document, _, score, _) in _rows(path, encoding, "a TREC run", _RUN_FIELDS):
        scores = rankings.setdefault(query, {})
        if document in scores:
            raise InputError(path, f"query {query} ranks {document} twice. Keep one.", f"line {number}")
        try:
            scores[document] = float(score)
        except ValueError:
            scores[document] = math.nan
        if math.isnan(scores[document]):
            raise InputError(path, f"the score '{score}' is not a number such as 12.5.", f"line {number}")
    return rankings


def read_judgments(path: Path, encoding: str) -> Judgments:
    judgments: Judgments = {}
    for number, (query, _, document, relevance) in _rows(path, encoding, "qrels", _QRELS_FIELDS):
        if not re.fullmatch(r"[+-]?\d{1,4}", relevance):
            raise InputError(path, f"the relevance '{relevance}' is not a small whole number.", f"line {number}")
        if judgments.setdefault(query, {}).setdefault(document, int(relevance)) != int(relevance):
            raise InputError(path, f"query {query} has two judgments of {document}. Keep one.", f"line {number}")
    return judgments


def _rows(path: Path, encoding: str, kind: str, form: str) -> Iterator[tuple[int, list[str]]]:
    width, is_empty = len(form.split()), True
    for number, line in enumerate(lines_of(path, encoding), 1):
        if not (fields := line.split()):
            continue
        if len(fields) != width:
            problem = f"it has {count(len(fields), 'field')}, and a line of {kind} has {width}: `{form}`."
            raise InputError(path, problem, f"line {number}")
        is_empty = False
        yield number, fields
    if is_empty:
        raise InputError(path, "it is empty. Copy it again if it was cut short.")
