"""The values that Inspect's scorers gave, as columns of numbers."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evalpair.readers.harnesses.inspect_samples import Sample, is_unscored
from evalpair.readers.tables.numbers import score_of
from evalpair.run import RESOURCES

_LETTERS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}


@dataclass
class Column:
    """A scorer's values, or those of one key of its dictionaries."""

    name: str
    scorer: str
    key: str
    numbers: list[tuple[Sample, float]] = field(default_factory=list)
    others: list[tuple[Sample, Any]] = field(default_factory=list)  # the values that are no scores
    kinds: set[str] = field(default_factory=set)  # of "graded", "letter", "boolean" and "number"

    @property
    def holds_lists(self) -> bool:
        return bool(self.others) and not self.kinds and all(isinstance(value, list) for _, value in self.others)

    def add(self, sample: Sample, value: Any, grades: Mapping[str, float]) -> None:
        if is_unscored(value):
            self.numbers.append((sample, math.nan))
            return
        number: Any
        if grades and (word := _word(value)) in grades:
            kind, number = "graded", grades[word]
        elif isinstance(value, str) and value in _LETTERS:
            kind, number = "letter", _LETTERS[value]
        else:
            kind = "boolean" if isinstance(value, bool) else "number"
            number = score_of(value) if isinstance(value, str) else value
        if isinstance(number, int | float):
            self.numbers.append((sample, float(number)))
            self.kinds.add(kind)
        elif self.scorer in sample.failed_scorers:
            self.numbers.append((sample, math.nan))
        else:
            self.others.append((sample, value))


def columns_of(samples: Sequence[Sample], grades: Mapping[str, float]) -> list[Column]:
    """Each key of a dictionary score is a column. It gets the scorer's name in front if two would clash."""
    grades = {word.strip().casefold(): number for word, number in grades.items()}
    leaves = defaultdict(list)
    for sample in samples:
        for scorer, value in sample.values.items():
            if not is_unscored(value):
                for key, leaf in value.items() if isinstance(value, dict) else [(scorer, value)]:
                    leaves[scorer, key].append((sample, leaf))
    unscored = {scorer for sample in samples for scorer in sample.values} - {scorer for scorer, _ in leaves}
    leaves.update({(scorer, scorer): [(samples[0], None)] for scorer in unscored})
    owners, columns = Counter(key for _, key in leaves), []
    for (scorer, key), values in sorted(leaves.items(), key=lambda entry: entry[0]):
        name = f"{scorer}.{key}" if (owners[key] > 1 and key != scorer) or key in RESOURCES else key
        columns.append(Column(name, scorer, key))
        for sample, value in values:
            columns[-1].add(sample, value, grades)
    return columns


def _word(value: Any) -> str:
    """The value as --grade spells it."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip().casefold()
