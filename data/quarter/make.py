"""Writes the simulated results of the guide to a quarter: python make.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

N_TICKETS = 2000
rng = np.random.default_rng(0)


def changed(scores: np.ndarray, n_lost: int, n_gained: int) -> np.ndarray:
    new = scores.copy()
    new[rng.choice(np.flatnonzero(scores == 1), n_lost, replace=False)] = 0
    new[rng.choice(np.flatnonzero(scores == 0), n_gained, replace=False)] = 1
    return new


def table(scores: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"id": [f"t{number}" for number in range(N_TICKETS)], "resolved": scores, "status": "ok"})


large = (rng.random(N_TICKETS) < 0.8).astype(int)
small_1 = changed(large, 80, 20)
small_2 = changed(small_1, 70, 20)
small_3 = changed(small_2, 80, 20)
outage = np.arange(N_TICKETS) % 40 == 0
interrupted = table(small_1)
interrupted.loc[outage, ["resolved", "status"]] = [0, "error"]

tables = {
    "large": table(large),
    "small-1": interrupted,
    "small-1-retry": table(small_1)[outage],
    "someone-elses": table(changed(large, 400, 10)),
    "small-2": table(small_2),
    "small-3": table(small_3)[1:],
}
for name, rows in tables.items():
    folder = Path(sys.argv[1], name)
    folder.mkdir(parents=True, exist_ok=True)
    rows.to_csv(folder / "tickets.csv", index=False)
