"""Simulate a judge's verdicts and scores: python data/judges/make.py"""

from pathlib import Path

import numpy as np
import pandas as pd

HERE, N, N_LABELS = Path(__file__).parent, 600, 150

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    ids = [f"q{number}" for number in range(N)]

    # The candidate is a little better, and the judge favours the answer that it reads first.
    edge, tables = rng.normal(0.15, 1, N), []
    for first, sign in (("baseline", -1), ("candidate", 1)):
        lead = sign * edge + rng.normal(0.4, 0.4, N)
        verdicts = np.select([lead > 0.2, lead < -0.2], ["A", "B"], "tie")
        tables.append(pd.DataFrame({"id": ids[:200], "first": first, "winner": verdicts[:200]}))
    pd.concat(tables).to_csv(HERE / "verdicts.csv", index=False)

    # The candidate is worse, and the judge lets half of its wrong answers pass.
    is_labelled, skill = rng.permutation(N) < N_LABELS, rng.random(N)
    for model, rate, leniency in (("old", 0.75, 0.02), ("new", 0.65, 0.5)):
        people = skill + rng.normal(0, 0.1, N) < rate
        judge = people | (rng.random(N) < leniency)
        labels = pd.Series(people.astype(int), dtype="Int64").where(is_labelled)
        pd.DataFrame({"id": ids, "score": judge.astype(int), "human": labels}).to_csv(
            HERE / f"{model}.csv", index=False
        )
