"""Answers that others published, and known answers on public eval results."""

import csv
import json

import numpy as np
import pytest
from scipy.stats import norm

from evalpair.stats import Design, interval, permutation_test, size_needed, summarize


@pytest.fixture
def published(shared):
    cases = json.loads((shared / "reference_values.json").read_text())

    def starting_with(prefix):
        found = [(c["inputs"], c["expected"], c["abs_tolerance"]) for c in cases if c["id"].startswith(prefix)]
        assert found
        return found

    return starting_with


def from_table(table):
    counts = [table[cell] for cell in ("n11", "n10", "n01", "n00")]
    return np.repeat([1, 0, 1, 0], counts), np.repeat([1, 1, 0, 0], counts)


def test_exact_sign_flips(published):
    for name, sides in [("darwin", ("self", "cross")), ("sleep_sign_flip", ("y", "x"))]:
        [(inputs, expected, _)] = published(name)
        assert permutation_test(*(inputs[side] for side in sides)).p_value == expected["p_two_sided"]


def test_mcnemar(published):
    for inputs, expected, tolerance in published("mcnemar"):
        assert permutation_test(*from_table(inputs)).p_value == pytest.approx(expected["exact"], abs=tolerance)


def test_satterthwaite_df(published):
    [(inputs, expected, tolerance)] = published("cr2")
    sizes = inputs["cluster_sizes"]
    deltas = np.repeat(np.divide(inputs["cluster_sums"], sizes), sizes)
    sums = summarize(0 * deltas, deltas, np.repeat(range(len(sizes)), sizes))
    assert sums.df == pytest.approx(expected["df"], abs=tolerance["df"])
    assert sums.mean == pytest.approx(expected["estimate"], abs=tolerance["estimate"])


def test_the_interval_contains_the_paired_t(published):
    [(inputs, expected, _)] = published("sleep_paired_t")
    result = interval(inputs["y"], inputs["x"])
    assert result.low < expected["ci95"][0] < expected["ci95"][1] < result.high


def test_nam_sample_sizes(published):
    [(inputs, expected, _)] = published("nam1997")
    levels = {"alpha": norm.sf(inputs["z_alpha"]), "power": norm.cdf(inputs["z_beta"])}
    for gain, loss, margin, n in zip(inputs["p10"], inputs["p01"], inputs["margin"], expected["n_floor"], strict=True):
        design = Design(gain - loss, disagreement=gain + loss)
        assert size_needed(design, test="non_inferiority", margin=margin, **levels, textbook=True).n_units == n + 1


def test_connor_sample_sizes(published):
    [(inputs, expected, _)] = published("connor")
    for gain, z_alpha, z_beta, n in zip(inputs["p10"], inputs["z_alpha"], inputs["z_beta"], expected["n"], strict=True):
        design = Design(gain - inputs["p01"], disagreement=gain + inputs["p01"])
        options = {"test": "superiority", "alpha": norm.sf(z_alpha), "power": norm.cdf(z_beta)}
        assert size_needed(design, **options, textbook=True).n_units == np.ceil(n)
        assert n <= size_needed(design, **options).n_units <= n + 4


def test_tost_sample_sizes(published):
    [(inputs, expected, _)] = published("pass_tost")
    options = {"test": "equivalence"} | {key: inputs[key] for key in ("margin", "alpha", "power")}
    for difference, n in zip(inputs["true_diff"], expected["n"], strict=True):
        design = Design(difference, sd=inputs["sd_diff"])
        assert size_needed(design, **options, textbook=True).n_units == n
        assert n <= size_needed(design, **options).n_units <= 2 * n  # the bound allows for a further value


@pytest.mark.parametrize(
    ("folder", "baseline", "candidate", "p", "ends"),
    [
        ("swebench", "claude-sonnet-4-5", "gemini-3-flash", 0.876953125, (-0.041, 0.049)),
        ("swebench", "claude-opus-4-5", "gemini-3-flash", 0.171875, (-0.061, 0.020)),
        ("swebench", "claude-opus-4-5", "deepseek-v3.2-reasoner", 0.05078125, (-0.095, -0.007)),
        ("swebench", "claude-opus-4-5", "qwen3-coder-480b", 0.0009765625, (-0.181, -0.106)),
        ("mmlu", "gpt-4-1106-preview", "mixtral-8x7b-instruct", 3.1455e-10, (-0.172, -0.080)),
    ],
)
def test_known_answers(shared, folder, baseline, candidate, p, ends):
    def rows(model):
        with (shared / folder / f"{model}.csv").open() as file:
            return sorted(csv.DictReader(file), key=lambda row: row["id"])

    tables = rows(baseline), rows(candidate)
    scores = [[float(row["outcome"] or 0) for row in table] for table in tables]
    clusters = [row["cluster"] for row in tables[0]]
    result = interval(*scores, clusters)
    assert permutation_test(*scores, clusters).p_value == pytest.approx(p, rel=1e-4)
    # The published ends are another recipe's. The bound allows for one more item, so it reaches a little further.
    assert 0 < ends[0] - result.low < 0.004
    assert 0 < result.high - ends[1] < 0.004


def test_ties_in_precision_at_ten(shared):
    def scores(run):
        lines = (shared / "trec" / "bm25" / f"BM25_{run}.trec_eval").read_text().splitlines()
        rows = sorted(line.split() for line in lines)
        return [float(value) for metric, query, value in rows if metric == "P_10" and query != "all"]

    assert permutation_test(scores("bm25"), scores("bm25_pagerank")).p_value == 0.0625
