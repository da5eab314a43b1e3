"""Turns a table's own grade words into the scores that the user declared for them."""

import re
import shlex
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from evalpair.phrases import listing
from evalpair.readers.tables.numbers import NO_SCORE, NUMBER
from evalpair.run import Floats


class Grades:
    def __init__(self, declared: Mapping[str, float]) -> None:
        self._scores = {_bare(word): score for word, score in declared.items()}

    def occur_in(self, labels: pa.Array) -> bool:
        return bool(self._scores) and any(_bare(word) in self._scores for word in _words(labels))

    def question(self, name: str, labels: pa.Array) -> str | None:
        unmapped = [word for word in _words(labels) if self._score(word) is None]
        if not unmapped:
            return None
        return (
            f"column '{name}' holds grades, and no score is given for {listing([*map(repr, unmapped)], 50)}. "
            f"Give each one (--grade {shlex.quote(unmapped[0] + '=NUMBER')}, or `grades:` in the plan), "
            f"or say that the column holds labels (--attribute {name})."
        )

    def scores(self, labels: pa.Array) -> Floats:
        encoded = labels.dictionary_encode(null_encoding="encode")
        known = [np.nan if word is None else self._score(word) for word in encoded.dictionary.to_pylist()]
        scores: Floats = np.array(known, float)[encoded.indices.to_numpy()]
        return scores

    def _score(self, word: str) -> float | None:
        bare = _bare(word)
        if bare in self._scores:
            return self._scores[bare]
        if bare in NO_SCORE:
            return np.nan
        return float(bare) if re.match(NUMBER, bare) and np.isfinite(float(bare)) else None


def _words(labels: pa.Array) -> list[str]:
    words: list[str] = labels.drop_null().unique().to_pylist()
    return words


def _bare(word: str) -> str:
    return " ".join(word.casefold().split())
