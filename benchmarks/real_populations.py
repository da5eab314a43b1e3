"""Real results as populations: units are drawn from a pair of files, whose own mean difference is the truth."""

import csv
from pathlib import Path

import numpy as np

from benchmarks.designs import UNIT_RANGE, Drawn, Pair, Rng, Scenario, labels

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def read_tables(folder: str, *names: str, column: str = "outcome") -> tuple[Pair, np.ndarray]:
    """Both models' scores and the clusters, for the units that both have a score for."""
    tables = []
    for name in names:
        with (DATA / folder / f"{name}.csv").open(encoding="utf-8") as file:
            tables.append({row["id"]: row for row in csv.DictReader(file) if row[column]})
    ids = sorted(tables[0].keys() & tables[1].keys())
    baseline, candidate = (np.array([float(table[one][column]) for one in ids]) for table in tables)
    return (baseline, candidate), np.unique([tables[0][one]["cluster"] for one in ids], return_inverse=True)[1]


def read_trec(name: str, measure: str) -> np.ndarray:
    rows = map(str.split, (DATA / "trec" / "bm25" / f"{name}.trec_eval").read_text(encoding="utf-8").splitlines())
    scores = sorted((row[1], float(row[2])) for row in rows if row[0] == measure and row[1] != "all")
    return np.array([score for _, score in scores])


def units(name: str, scores: Pair, n: int, **options: object) -> Scenario:
    baseline, candidate = scores

    def draw(rng: Rng) -> Pair:
        picked = rng.integers(baseline.size, size=n)
        return baseline[picked], candidate[picked]

    deltas = candidate - baseline
    return Scenario(f"{name}, {n} units", float(deltas.mean()), draw, None, options, float(deltas.std()) / n**0.5)


def clusters(name: str, scores: Pair, codes: np.ndarray, n_clusters: int, size: int, **options: object) -> Scenario:
    """Clusters are drawn in proportion to their sizes, and then units within each, all with replacement."""
    baseline, candidate = (side[np.argsort(codes, kind="stable")] for side in scores)
    sizes = np.bincount(codes)
    starts = np.cumsum(sizes) - sizes
    means = np.add.reduceat(candidate - baseline, starts) / sizes

    def draw(rng: Rng) -> Drawn:
        chosen = np.repeat(codes[rng.integers(codes.size, size=n_clusters)], size)
        picked = starts[chosen] + rng.integers(sizes[chosen])
        return Drawn((baseline[picked], candidate[picked]), float(means[chosen].mean()))

    truth = float(np.mean(candidate - baseline))
    return Scenario(f"{name}, {n_clusters} x {size}", truth, draw, labels([size] * n_clusters), options)


def scenarios() -> list[Scenario]:
    """Empty where the data are absent: they are not part of the project."""
    if not DATA.is_dir():
        return []
    swe, repositories = read_tables("swebench", "claude-opus-4-5", "glm-5")
    costs, _ = read_tables("swebench", "claude-opus-4-5", "glm-5", column="cost")
    mmlu, subjects = read_tables("mmlu", "gpt-4-1106-preview", "mixtral-8x7b-instruct")
    ratings, questions = read_tables("mtbench", "gpt-4-1106-preview", "mixtral-8x7b-instruct")
    precision, ranks = (
        (read_trec("BM25_bm25_closepair", measure), read_trec("BM25_bm25", measure))
        for measure in ("map", "recip_rank")
    )
    return [
        units("SWE-bench Verified", swe, 100),
        units("SWE-bench Verified cost", (-costs[0], -costs[1]), 30),
        units("MMLU", mmlu, 1000),
        units("MT-Bench", ratings, 80, value_range=(1, 10)),
        units("TREC average precision", precision, 50, **UNIT_RANGE),
        units("TREC reciprocal rank", ranks, 349, **UNIT_RANGE),
        clusters("SWE-bench Verified", swe, repositories, 12, 20),
        clusters("MMLU", mmlu, subjects, 20, 25),
        clusters("MT-Bench", ratings, questions, 40, 2, value_range=(1, 10)),
    ]
