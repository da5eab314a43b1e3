"""Which runs are in force for each model, and which of its files couldn't be read."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from evalpair.rows.ledger import RunRow
from evalpair.run import UNKNOWN_DATASET, Unreadable
from evalpair.store.commits import Store
from evalpair.verify.selection import DatasetListing


@dataclass(frozen=True)
class ModelRunIds:
    """One model's side of a comparison, before its runs are loaded."""

    model: str
    run_ids: Sequence[str]
    unreadable: Sequence[Unreadable]
    other_datasets: Sequence[str]


class Inventory:
    def __init__(self, store: Store) -> None:
        self.sources = {(row["source"], row["folder_model"]): row for row in store.sources}
        self.all_runs = {row["run_id"]: row for row in store.runs}
        self.runs: dict[str, list[RunRow]] = defaultdict(list)
        self.unreadable: dict[str, list[Unreadable]] = defaultdict(list)
        self.in_force = {run_id for row in self.sources.values() for run_id in row["run_ids"]}
        for run_id, row in self.all_runs.items():
            if run_id in self.in_force:
                self.runs[row["model"]].append(row)
        for (_, model), source in self.sources.items():
            files = [Unreadable(**file) for file in json.loads(source["unreadable"])]
            self.unreadable[model] += files
            for run in (self.all_runs[run_id] for run_id in source["run_ids"] if files):
                # What a broken file held before is in doubt too, whatever its name suggests.
                if (stale := replace(files[0], dataset=run["dataset"])) not in self.unreadable[run["model"]]:
                    self.unreadable[run["model"]].append(stale)

    @property
    def models(self) -> list[str]:
        """In the order of their arrival."""
        return [model for model, runs in self.runs.items() if runs]

    def listings(self, model: str) -> list[DatasetListing]:
        read = [
            DatasetListing(row["dataset"], [*row["metrics"], *json.loads(row["not_compared"])], row["groups"])
            for row in self.runs[model]
        ]
        return read + [
            DatasetListing(file.dataset, None, file.groups) for file in self.unreadable[model] if file.dataset
        ]

    def run_ids_of(self, model: str, datasets: Collection[str]) -> ModelRunIds:
        return ModelRunIds(
            model,
            sorted(row["run_id"] for row in self.runs[model] if row["dataset"] in datasets),
            [file for file in self.unreadable[model] if file.dataset in (*datasets, UNKNOWN_DATASET)],
            sorted({row["dataset"] for row in self.runs[model] if row["dataset"] not in datasets}),
        )
