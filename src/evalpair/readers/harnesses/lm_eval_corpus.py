"""The metrics that lm-evaluation-harness computes over a whole task, from rows that aren't single numbers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from evalpair.readers import limits
from evalpair.readers.credentials import masked_column
from evalpair.readers.predictions import stand_in_scores
from evalpair.run import TEXT, Floats, Indices
from evalpair.stats.statistics import Sample, statistic_named
from evalpair.stats.statistics.text import TextStatistic


class NotReproducedError(Exception):
    """Its message completes the sentence "The metric can't be judged, since ..."."""


@dataclass(frozen=True)
class CorpusColumns:
    """What a statistic reads, with an entry for each document."""

    scores: Floats
    per: Floats | None = None
    kind: str | None = None  # "text" or "classes", where the scores stand in for predictions
    labels: list[pa.Array] = field(default_factory=list)  # the truth, then the predictions


def _pairs(cells: Sequence[Any], what: str, fits: Callable[[Any], bool]) -> tuple[list[Any], list[Any]]:
    if not all(isinstance(cell, list) and len(cell) == 2 and all(map(fits, cell)) for cell in cells):
        raise NotReproducedError(f"not every row holds {what}")
    return [cell[0] for cell in cells], [cell[1] for cell in cells]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) <= limits.LARGEST_SCORE


def _is_text(value: Any) -> bool:
    return all(isinstance(one, str) for one in _listed(value)) and value != []


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _likelihoods(cells: Sequence[Any]) -> CorpusColumns:
    likelihoods, lengths = _pairs(cells, "a log-likelihood and a length", _is_number)
    return CorpusColumns(-np.array(likelihoods, np.float64), np.array(lengths, np.float64))


def _checks(cells: Sequence[Any]) -> CorpusColumns:
    if not all(isinstance(cell, list) and all(one in (0, 1) for one in cell) for cell in cells):
        raise NotReproducedError("not every row holds a list of passes and fails")
    return CorpusColumns(np.array([*map(sum, cells)], np.float64), np.array([*map(len, cells)], np.float64))


def _classes(cells: Sequence[Any]) -> CorpusColumns:
    sides = _pairs(cells, "a true and a predicted class that are each 0 or 1", lambda value: value in (0, 1))
    labels = [pa.array([str(int(value)) for value in side], TEXT) for side in sides]
    return CorpusColumns(stand_in_scores(labels[1], "classes"), None, "classes", labels)


def _texts(cells: Sequence[Any]) -> CorpusColumns:
    sides = _pairs(cells, "a reference and an output", _is_text)
    for side, what in zip(sides, ("references", "outputs"), strict=True):
        if any(len(_listed(value)) > 1 for value in side):
            raise NotReproducedError(f"a document has several {what}, and only one can be used")
    # The total is checked on the text as it will be stored.
    labels = [masked_column(pa.array([_listed(value)[0] for value in side], TEXT)) for side in sides]
    return CorpusColumns(stand_in_scores(labels[1], "text"), None, "text", labels)


class CorpusMetric(NamedTuple):
    statistic: str
    aggregation: str | None  # the harness's own for this metric; None where the task always brings a function
    columns: Callable[[Sequence[Any]], CorpusColumns]

    @property
    def holds_text(self) -> bool:
        return self.columns is _texts


CORPUS_METRICS = {
    "bleu": CorpusMetric("bleu", "bleu", _texts),
    "chrf": CorpusMetric("chrf", "chrf", _texts),
    "f1": CorpusMetric("f1", "f1", _classes),
    "word_perplexity": CorpusMetric("word_perplexity", "weighted_perplexity", _likelihoods),
    "byte_perplexity": CorpusMetric("byte_perplexity", "weighted_perplexity", _likelihoods),
    "bits_per_byte": CorpusMetric("bits_per_byte", "bits_per_byte", _likelihoods),
    "inst_level_strict_acc": CorpusMetric("pooled_rate", None, _checks),
    "inst_level_loose_acc": CorpusMetric("pooled_rate", None, _checks),
}


def reproduced(
    metric: CorpusMetric,
    cells: Sequence[Any] | None,
    kept: Indices,
    written: Indices,
    total: float | None,
    aggregation: str | None,
) -> CorpusColumns:
    """The kept rows' columns, if they give the harness's total. That may also cover the rows that padded the run."""
    if total is None:
        raise NotReproducedError("only the results file shows how the harness totals its rows; copy that too")
    if metric.aggregation and aggregation not in (None, metric.aggregation):
        raise NotReproducedError("the task totals its rows with an aggregation of its own")
    if math.isnan(total):
        raise NotReproducedError("the harness reports no number for it")
    if cells is None:
        raise NotReproducedError("it needs each output's whole text, and an excerpt length of 0 keeps no text")
    columns = metric.columns([cells[row] for row in kept])
    value = _value(metric.statistic, columns)
    values = [value]
    if len(written) > len(kept):
        values.append(_value(metric.statistic, metric.columns([cells[row] for row in written])))
    if not any(math.isclose(one, total, rel_tol=1e-6, abs_tol=1e-9) for one in values):
        raise NotReproducedError(
            f"the harness reports {total:.6g}, and its rows give {value:.6g}, "
            "so its total is computed in another way or covers other rows"
        )
    return columns


def _value(name: str, columns: CorpusColumns) -> float:
    statistic = statistic_named(name)
    assert statistic
    if columns.per is not None:
        sample = Sample(columns.scores, None, {"per": columns.per})
    elif isinstance(statistic, TextStatistic):
        references, outputs = (labels.to_pylist() for labels in columns.labels)
        try:
            sample = Sample(columns.scores, None, {"counts": statistic.count(outputs, references)})
        except ModuleNotFoundError:
            raise NotReproducedError("it needs `pip install 'evalpair[text]'` before the file is read") from None
    else:
        truth, guesses = (labels.cast(pa.float64()).to_numpy() for labels in columns.labels)
        sample = Sample(guesses, None, {"truth": truth})
    if not (found := statistic.linearise(sample)):
        raise NotReproducedError(f"it needs {statistic.needs}")
    return found.value
