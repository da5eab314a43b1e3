"""Results that must not move by a single bit unless a method is changed on purpose.

After such a change, give the method a new name in `evalpair.methods` and run: python tests/pinned.py
"""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
from support import ROOT, frame

import evalpair

FILE = Path(__file__).with_name("pinned.json")
SHARED = ROOT.parent / "shared" / "data"
COLUMNS = {
    "results": ["delta", "ci_low", "ci_high", "bootstrap_low", "bootstrap_high", "p_value", "null_sd", "verdict"],
    "gates": ["status", "estimate", "ci_low", "ci_high"],
    "sensitivity": ["delta", "ci_low", "ci_high", "p_value"],
    "slices": ["delta", "ci_low", "ci_high", "p_adjusted"],
    "costs": ["delta", "ci_low", "ci_high", "relative_low", "relative_high"],
}


def continuous(n_units, cluster_size=1, missing=0.0, **options):
    rng = np.random.default_rng(n_units)
    groups = np.sort(rng.integers(0, n_units // cluster_size, n_units))
    old = rng.random(n_units)
    new = np.clip(old + 0.3 * rng.random(n_units) ** 3 - 0.1 * rng.random(n_units)[groups] - 0.03, 0, 1)
    new[rng.random(n_units) < missing] = np.nan
    columns = {"cluster": [f"c{group}" for group in groups]} if cluster_size > 1 else {}
    return evalpair.compare(frame(old, **columns), frame(new, **columns), metric="score", range=(0, 1), **options)


def demo(candidate):
    folder = ROOT / "data" / "demo"
    return evalpair.compare(
        folder / "inbox" / "large-v3", folder / "inbox" / candidate, plan=folder / "plans" / "cheaper-support.yaml"
    )


def retrieval():
    folder = ROOT / "data" / "retrieval"
    return evalpair.compare(folder / "one-pass.csv", folder / "two-pass.csv", plan=folder / "plan.yaml")


OWN = {
    "demo small-v1": lambda: demo("small-v1"),
    "demo small-v3": lambda: demo("small-v3"),
    "retrieval": retrieval,
    "90 continuous units": lambda: continuous(90, margin=0.05),
    "3,000 continuous units": lambda: continuous(3000),
    "continuous clusters with a floor": lambda: continuous(2000, 8, margin=0.05, floor=0.4),
    "continuous with missing results": lambda: continuous(700, 2, 0.02, margin=0.05, seed=7),
    "distribution-free": lambda: continuous(400, margin=0.1, interval="distribution_free"),
}
# A dataset of the shared data, its baseline and its candidate.
REAL = [
    ("swebench", "claude-sonnet-4-5", "gemini-3-flash"),
    ("swebench", "claude-opus-4-5", "gemini-3-flash"),
    ("swebench", "claude-opus-4-5", "deepseek-v3.2-reasoner"),
    ("swebench", "claude-opus-4-5", "qwen3-coder-480b"),
    ("mmlu", "gpt-4-1106-preview", "mixtral-8x7b-instruct"),
    ("mtbench", "gpt-4-1106-preview", "router-unify"),
]


def real(dataset, baseline, candidate):
    files = [SHARED / dataset / f"{model}.csv" for model in (baseline, candidate)]
    return evalpair.compare(*files, margin=0.05, on_missing="fail")


def numbers_of(rows_of):
    """`rows_of` gives a view's rows by its name. An empty cell becomes None."""
    return {
        view: [[None if row[name] != row[name] else row[name] for name in names] for row in rows_of(view)]
        for view, names in COLUMNS.items()
    }


def numbers_in(comparison):
    return numbers_of(lambda view: getattr(comparison, view).to_dict("records"))


def libraries():
    return {name: version(name) for name in ("numpy", "scipy")}


def assert_as_pinned(name, found):
    """Other versions of the libraries may round differently, so only the recorded ones must give the same bits."""
    pinned = json.loads(FILE.read_text())
    tolerance = 0 if pinned["libraries"] == libraries() else 1e-9
    for view, rows in pinned["results"][name].items():
        for row, expected in zip(found[view], rows, strict=True):
            for column, value, wanted in zip(COLUMNS[view], row, expected, strict=True):
                is_close = isinstance(wanted, float) and abs(value - wanted) <= tolerance * abs(wanted)
                assert is_close or value == wanted, f"{name}: {view}.{column} is {value!r}, not {wanted!r}"


if __name__ == "__main__":
    comparisons = {name: make() for name, make in OWN.items()} | {" ".join(pair): real(*pair) for pair in REAL}
    lines = [f"{json.dumps(name)}: {json.dumps(numbers_in(found))}" for name, found in comparisons.items()]
    FILE.write_text(f'{{"libraries": {json.dumps(libraries())}, "results": {{\n' + ",\n".join(lines) + "\n}}\n")
