"""Which runs are in force for each model, and which of its files couldn't be read."""

import json
from collections import defaultdict
from collections.abc import Collection

from evalpair.run import Unreadable
from evalpair.store.commits import Store
from evalpair.tables import Row
from evalpair.verify.selection import Holding


class Inventory:
    def __init__(self, store: Store) -> None:
        self.sources = {(row["source"], row["folder_model"]): row for row in store.rows("sources")}
        self.all_runs = {row["run_id"]: row for row in store.rows("runs")}
        self.runs: dict[str, list[Row]] = defaultdict(list)
        self.unreadable: dict[str, list[Unreadable]] = defaultdict(list)
        in_force = {run_id for row in self.sources.values() for run_id in row["run_ids"]}
        for run_id, row in self.all_runs.items():
            if run_id in in_force:
                self.runs[row["model"]].append(row)
        for (_, model), row in self.sources.items():
            self.unreadable[model] += [Unreadable(**file) for file in json.loads(row["unreadable"])]

    @property
    def models(self) -> list[str]:
        """In the order of their arrival."""
        return [model for model, runs in self.runs.items() if runs]

    def holdings(self, model: str) -> list[Holding]:
        read = [
            Holding(row["dataset"], [*row["metrics"], *json.loads(row["not_compared"])], row["groups"])
            for row in self.runs[model]
        ]
        return read + [Holding(file.dataset, None, file.groups) for file in self.unreadable[model]]

    def on(self, model: str, datasets: Collection[str]) -> tuple[list[str], list[Unreadable]]:
        run_ids = sorted(row["run_id"] for row in self.runs[model] if row["dataset"] in datasets)
        return run_ids, [file for file in self.unreadable[model] if file.dataset in datasets]
