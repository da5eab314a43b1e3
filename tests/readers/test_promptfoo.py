import json

import numpy as np
from harness_files import promptfoo_file, promptfoo_row
from support import cli, only_run, read, refusal, write

from evalpair.rows.keys import STATUSES

ROWS = [
    promptfoo_row(column, 3 * number + repeat, number, number < 2 + 2 * column)
    for column in range(3)
    for number in range(8)
    for repeat in range(3)
]


def compared(*arguments):
    results = json.loads(cli("compare", *arguments, "--metric", "success", "--json").stdout)["results"]
    return [(row["baseline"], row["candidate"], row["n_units"], row["delta"]) for row in results]


def test_one_file_compares_its_columns_and_repeats_add_no_units(tmp_path):
    path = promptfoo_file(tmp_path / "results.json", ROWS[::-1])
    assert compared(path) == [("acme:model-0", "acme:model-1", 8, 0.25), ("acme:model-0", "acme:model-2", 8, 0.5)]
    assert compared(path, "--baseline", "acme:model-2")[0] == ("acme:model-2", "acme:model-0", 8, -0.5)


def test_json_lines_give_the_same_runs(tmp_path):
    paths = (
        promptfoo_file(tmp_path / "out.json", ROWS),
        write(tmp_path / "out.jsonl", "\n".join(map(json.dumps, ROWS))),
    )
    assert [run.run_id for run in read(paths[0]).runs] == [run.run_id for run in read(paths[1]).runs]


def test_errors_differ_from_failed_assertions_and_cached_latency_is_unknown(tmp_path):
    fields = [
        {"error": "Expected 2"},
        {"error": "HTTP 500", "failureReason": 2},
        {"error": "Evaluation timed out after 5ms", "failureReason": 2},
        {"response": {"output": "x", "cached": True}},
    ]
    rows = [promptfoo_row(0, n, n, False, testCase={"metadata": {"id": n}}, **extra) for n, extra in enumerate(fields)]
    scores = only_run(promptfoo_file(tmp_path / "results.json", rows)).scores
    assert [STATUSES[code] for code in scores["success"].statuses] == ["ok", "error", "timeout", "ok"]
    np.testing.assert_array_equal(scores["latency"].values, [120, 120, 120, np.nan])


def test_tests_that_share_variables_are_separate_units(tmp_path):
    rows = [promptfoo_row(0, n, 1, True, testCase={"vars": {"n": 1}, "description": str(n)}) for n in range(3)]
    assert len(only_run(promptfoo_file(tmp_path / "results.json", rows)).items["unit_id"].unique()) == 3


def test_a_file_that_lost_rows_is_refused(tmp_path):
    assert "70 results, and its own totals count 72" in refusal(
        promptfoo_file(tmp_path / "r.json", ROWS[:70], counted=72)
    )
