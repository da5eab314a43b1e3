"""Statistics of outputs against references. sacrebleu and RapidFuzz do the counting."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from evalpair.stats.arrays import Floats
from evalpair.stats.statistics.base import Linearised, Mask, Sample
from evalpair.stats.statistics.totals import OfTotals


class TextStatistic(OfTotals):
    reads = "text"
    signature: str | None = None

    @abstractmethod
    def count(self, outputs: Sequence[str], references: Sequence[str]) -> Floats:
        """A row of counts for each output."""

    @abstractmethod
    def extreme_counts(self, counts: Floats) -> tuple[Floats, Floats]:
        """Each row for an output as long as its reference: with nothing right, and with everything right."""

    def filled(self, sample: Sample, where: Mask, is_best: bool, sign: int) -> Sample:
        counts = self.counts(sample)
        return replace(
            sample, columns={"counts": np.where(where[:, None], self.extreme_counts(counts)[is_best], counts)}
        )


class ErrorRate(TextStatistic):
    """Edits over the references' length, in words or in characters."""

    direction = "lower"
    scale = (0.0, np.inf)
    needs = "references that aren't all empty"

    def __init__(self, of_words: bool) -> None:
        self.of_words = of_words

    def count(self, outputs: Sequence[str], references: Sequence[str]) -> Floats:
        from rapidfuzz.distance import Levenshtein

        pieces = str.split if self.of_words else str.strip
        pairs = zip(map(pieces, outputs), map(pieces, references), strict=True)
        return np.array([(Levenshtein.distance(said, meant), len(meant)) for said, meant in pairs], np.float64)

    def of_totals(self, totals: Floats) -> float | None:
        return float(totals[0] / totals[1]) if totals[1] else None

    def extreme_counts(self, counts: Floats) -> tuple[Floats, Floats]:
        return counts[:, [1, 1]], counts * [0, 1]


class Sacrebleu(TextStatistic):
    """Uses the per-segment counts that sacrebleu's own significance tests resample."""

    direction = "higher"
    scale = (0.0, 100.0)

    @property
    @abstractmethod
    def metric(self) -> Any: ...

    def count(self, outputs: Sequence[str], references: Sequence[str]) -> Floats:
        counts = np.array(self.metric._extract_corpus_statistics(outputs, [references]), np.float64)
        self.signature = str(self.metric.get_signature())
        return counts

    def linearise(self, sample: Sample) -> Linearised | None:
        if not self.counts(sample)[:, 2].any():  # not one word or character is right, so there is no slope to follow
            return Linearised(0.0, np.zeros(len(sample)), self.scale)
        return super().linearise(sample)


class Bleu(Sacrebleu):
    """A row holds both lengths, then the matches and the output's count of n-grams, for each n from 1 to 4."""

    needs = "a match of four words in a row, without which it says nothing of a model"

    def __init__(self, tokenize: str | None = None) -> None:
        self.tokenize = tokenize

    @cached_property
    def metric(self) -> Any:
        from sacrebleu.metrics import BLEU

        return BLEU(tokenize=self.tokenize, force=True)

    def of_totals(self, totals: Floats) -> float | None:
        if not totals.all():
            return None
        # sacrebleu's own formula rounds the lengths down, which would leave the brevity penalty without a slope.
        brevity = min(0.0, 1 - totals[1] / totals[0])
        return 100 * math.exp(brevity + float(np.log(totals[2:6] / totals[6:]).mean()))

    def extreme_counts(self, counts: Floats) -> tuple[Floats, Floats]:
        lengths, ngrams = counts[:, [1, 1]], np.maximum(0, counts[:, [1]] - np.arange(4))
        return np.hstack([lengths, 0 * ngrams, ngrams]), np.hstack([lengths, ngrams, ngrams])


class Chrf(Sacrebleu):
    """For each n from 1 to 6, a row holds the output's n-grams of characters, the reference's, and the matches."""

    needs = "an output that shares a character with its reference"

    @cached_property
    def metric(self) -> Any:
        from sacrebleu.metrics import CHRF

        return CHRF()

    def of_totals(self, totals: Floats) -> float | None:
        return float(self.metric._compute_score_from_stats(totals.tolist()).score) if totals[2] else None

    def extreme_counts(self, counts: Floats) -> tuple[Floats, Floats]:
        best = np.repeat(counts[:, 1::3], 3, axis=1)
        return best * np.resize([1, 1, 0], best.shape[1]), best
