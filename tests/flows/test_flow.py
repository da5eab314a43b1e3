"""The flow on a real Prefect server."""

import json
import shutil

import duckdb
import pinned
import pytest
from support import Space, cli, process

import evalpair

pytestmark = pytest.mark.xdist_group("own server")

# Baseline, candidate, dataset; then delta, p, interval and verdict. All but the interval are published with the data.
KNOWN = [
    ("claude-sonnet-4-5", "gemini-3-flash", "swebench", 0.004, 0.876953125, -0.044, 0.052, "non_inferior"),
    ("claude-opus-4-5", "gemini-3-flash", "swebench", -0.020, 0.171875, -0.063, 0.022, "inconclusive"),
    ("claude-opus-4-5", "deepseek-v3.2-reasoner", "swebench", -0.050, 0.05078125, -0.098, -0.004, "inconclusive"),
    ("claude-opus-4-5", "qwen3-coder-480b", "swebench", -0.142, 0.0009765625, -0.183, -0.103, "inferior"),
    ("gpt-4-1106-preview", "mixtral-8x7b-instruct", "mmlu", -0.124982, 3.1455e-10, -0.173, -0.077, "inferior"),
]
IDENTITY = {"comparison_id", "plan"}


def assert_as_pinned(space, name, condition):
    pinned.assert_as_pinned(name, pinned.numbers_of(lambda view: space.sql(f"FROM {view} WHERE {condition}")))


def test_the_demo_shows_every_kind_of_decision_without_prefect_noise(tmp_path):
    finished = process("demo", cwd=tmp_path)
    assert (finished.returncode, finished.stderr) == (0, "")
    assert "simulation" in finished.stdout
    for candidate in ("small-v1", "small-v3"):
        assert_as_pinned(Space(tmp_path / "evalpair-demo"), f"demo {candidate}", f"candidate = '{candidate}'")
    rows = Space(tmp_path / "evalpair-demo").sql(
        "SELECT decision, summary LIKE '%nonetheless measurably worse%' AS worse FROM "
        "latest_decisions ORDER BY candidate"
    )
    assert [tuple(row.values()) for row in rows] == [
        ("fail", False),
        ("inconclusive", False),
        ("pass", True),
        ("pass", False),
        ("not_comparable", False),
    ]


def test_real_evals_give_the_known_answers_through_every_interface(shared, space, tmp_path, monkeypatch):
    for dataset in ("swebench", "mmlu", "mtbench"):
        for path in (shared / dataset).glob("*.csv"):
            (space.root / "inbox" / path.stem).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, space.root / "inbox" / path.stem / f"{dataset}.csv")
    pairs = [row[:3] for row in KNOWN] + [("gpt-4-1106-preview", "router-unify", "mtbench")]
    for number, (baseline, candidate, dataset) in enumerate(pairs):
        rule = {"name": "outcome", "datasets": dataset, "margin": 0.05, "on_missing": "fail"}
        space.plan(rule, file=f"{number}.yaml", name=str(number), baseline=baseline, candidates=candidate)
    finished = process("run", "--json", "--workspace", space.root)
    assert finished.returncode == 0
    assert all(line.endswith("no plan names it.") for line in finished.stderr.splitlines())

    for number, (baseline, candidate, dataset) in enumerate(pairs):
        assert_as_pinned(space, f"{dataset} {baseline} {candidate}", f"plan = '{number}'")

    monkeypatch.chdir(tmp_path)
    with duckdb.connect(space.root / "evalpair.duckdb", read_only=True) as client:
        stored = client.sql("FROM results ORDER BY plan").to_arrow_table().to_pylist()
    assert stored == json.loads(finished.stdout)["results"]
    for row, (*_, delta, p_value, low, high, verdict) in zip(stored, KNOWN, strict=False):
        assert (row["delta"], row["p_value"]) == pytest.approx((delta, p_value), rel=1e-4)
        assert (row["ci_low"], row["ci_high"]) == pytest.approx((low, high), abs=0.001)
        assert row["verdict"] == verdict
    assert stored[2]["measurably_worse"]
    assert "p_interval_disagree" in stored[2]["flags"]
    assert (stored[5]["n_missing"], stored[5]["n_units"], stored[5]["verdict"]) == (1, 160, "inconclusive")

    for row, (baseline, candidate, dataset) in zip(stored, pairs, strict=True):
        files = [shared / dataset / f"{model}.csv" for model in (baseline, candidate)]
        (printed,) = json.loads(cli("compare", *files, "--margin", "0.05", "--on-missing", "fail", "--json").stdout)[
            "results"
        ]
        (returned,) = json.loads(
            evalpair.compare(*files, margin=0.05, on_missing="fail").results.to_json(
                orient="records", double_precision=15
            )
        )
        for name in set(row) - IDENTITY:
            assert printed[name] == row[name]
            assert returned[name] == pytest.approx(row[name], abs=1e-15)
