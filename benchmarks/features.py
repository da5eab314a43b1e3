"""Each reader beside pandas, and each feature on awkward shapes, in one process."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import evalpair
from benchmarks.measure import Rows, best_time, duration, ratio
from evalpair.operations.power import Assumptions, plan_power
from evalpair.plan import Layout
from evalpair.readers import Source, read_source

FORMATS: dict[str, tuple[Callable[..., object], Callable[..., pd.DataFrame]]] = {
    "csv": (partial(pd.DataFrame.to_csv, index=False), partial(pd.read_csv, dtype={"id": str})),
    "jsonl": (
        partial(pd.DataFrame.to_json, orient="records", lines=True),
        partial(pd.read_json, lines=True, dtype={"id": str}),
    ),
    "json": (partial(pd.DataFrame.to_json, orient="records"), partial(pd.read_json, dtype={"id": str})),
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "xlsx": (partial(pd.DataFrame.to_excel, index=False), partial(pd.read_excel, dtype={"id": str})),
}


def table(n: int, seed: int, n_metrics: int = 1, **columns: object) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    columns.setdefault("id", [f"q{number}" for number in range(n)])
    scores = {f"pass@{number + 1}": rng.random(n) for number in range(n_metrics)}
    return pd.DataFrame(columns | scores).sample(frac=1, random_state=seed, ignore_index=True)


def read_with_pandas(read: Callable[..., pd.DataFrame], path: Path) -> None:
    """The least that pairing needs: unique ids, in order."""
    assert read(path).set_index("id").sort_index().index.is_unique


def format_rows(scratch: Path) -> Rows:
    yield "read, check and sort", "rows", "evalpair", "pandas", "ratio"
    for suffix, (write, read) in FORMATS.items():
        for n in (1_237, 53_117 if suffix == "xlsx" else 517_331):
            write(
                table(n, 0, 3, cluster=[f"c{number % 977}" for number in range(n)], status="ok"),
                path := scratch / f"qa.{suffix}",
            )
            assert read_source(Source(path), Layout(), Layout()).runs
            ours = best_time(partial(read_source, Source(path), Layout(), Layout()))
            theirs = best_time(partial(read_with_pandas, read, path))
            yield suffix, f"{n:,}", duration(ours), duration(theirs), ratio(theirs / ours)


def shapes(n: int) -> dict[str, tuple[dict[str, object], dict[str, object]]]:
    """Columns and options."""
    numbers = np.arange(n)
    return {
        "one metric": ({}, {}),
        "ids of 200 characters": ({"id": [f"{number:0200d}x" for number in numbers]}, {}),
        "inputs to fingerprint": ({"input": [f"{number} " * 40 for number in numbers]}, {}),
        "clusters of 2": ({"cluster": numbers // 2}, {}),
        "one cluster holds half": ({"cluster": np.maximum(numbers, n // 2)}, {}),
        "5 repeats": ({"id": numbers // 5, "repeat": numbers % 5}, {}),
        "1% timeouts": ({"status": np.where(numbers % 100, "ok", "timeout")}, {"range": (0, 1)}),
        "cost and latency": ({"cost": 1 + numbers % 7, "latency": 1 + numbers % 1009}, {}),
        "23 slices": ({"topic": [f"t{number % 23}" for number in numbers]}, {"slices": "topic"}),
        "a distribution-free interval": ({}, {"range": (0, 1), "interval": "distribution_free"}),
        "17 metrics": ({"n_metrics": 17}, {}),
    }


def undeclared_rows(scratch: Path) -> Rows:
    """Every column groups units that move together, so a pass must hold with each of them as the cluster."""
    n, rng = 20_000, np.random.default_rng(3)
    groups = {f"group_{number}": rng.integers(0, 400, n) for number in range(50)}
    shifts = sum(rng.uniform(-0.01, 0.01, 400)[codes] for codes in groups.values())
    columns = {"id": np.arange(n)} | {name: np.char.add("g", codes.astype(str)) for name, codes in groups.items()}
    scores = rng.uniform(0.3, 0.7, n)
    pair = [pd.DataFrame(columns | {"score": side}) for side in (scores, scores + shifts + rng.normal(0, 0.001, n))]
    yield "from pandas", "time"
    yield (
        "50 undeclared cluster columns, 20,000 units",
        duration(best_time(partial(evalpair.compare, *pair, margin=0.05))),
    )


def feature_rows(scratch: Path) -> Rows:
    sizes = (733, 61_007)
    jobs: dict[str, list[float]] = {}
    for n in sizes:
        for name, (columns, options) in shapes(n).items():
            pair = [table(n, seed, **columns) for seed in (1, 2)]
            jobs.setdefault(f"`evalpair.compare`, {name}", []).append(
                best_time(partial(evalpair.compare, *pair, margin=0.05, **options), 0.5)
            )
        pair = [table(n, seed, cluster=np.arange(n) // 7) for seed in (1, 2)]
        compared = evalpair.compare(*pair, margin=0.05)
        jobs.setdefault("`power` from a pilot", []).append(
            best_time(partial(plan_power, pair, {"margin": 0.05}, Assumptions()))
        )
        jobs.setdefault("the HTML report", []).append(best_time(partial(compared.report, scratch / "report.html")))
    yield "from pandas", *(f"{n:,} rows" for n in sizes)
    yield from ((name, *map(duration, times)) for name, times in jobs.items())
