"""`evalpair.compare` on statistics other than the mean, beside rapidstats, sacrebleu, evaluatio and kaldialign."""

import logging
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import evalpair
from benchmarks.measure import Rows, best_time, duration, ratio, run_process
from benchmarks.resampling import RESAMPLES, peer_time
from benchmarks.texts import made_up_texts

RANKED_DRAWS = 10**7  # a peer that sorts every resample is timed on fewer of them


def labelled(statistic: str, n: int) -> tuple[np.ndarray, list[np.ndarray]]:
    rng = np.random.default_rng(n)
    truth = 1 * (rng.random(n) < 0.3)
    shared = rng.normal(1.5 * truth, 0.8)
    scores = [shared + rng.normal(0, 0.6, n) for _ in range(2)]
    return truth, [1 * (side > 0.75) for side in scores] if statistic == "f1" else scores


def comparison(statistic: str, truth: object, sides: list) -> Callable[[], object]:
    """A call that verifies two frames, and gives the test, both intervals and the decision."""
    import pandas as pd

    frames = [pd.DataFrame({"id": np.arange(len(side)), "right": truth, "prediction": side}) for side in sides]
    options = {"metric": "prediction", "statistic": statistic, "truth": "right", "margin": 0.01}
    return partial(evalpair.compare, *frames, **options, resamples=RESAMPLES)


def rapidstats_intervals(statistic: str, truth: np.ndarray, sides: list[np.ndarray], count: int) -> object:
    """It has no paired interval, so this is one model's interval alone."""
    from rapidstats import Bootstrap

    method = {"auc": "roc_auc", "f1": "confusion_matrix"}.get(statistic, statistic)
    return getattr(Bootstrap(count, seed=0), method)(truth == 1, sides[1] == 1 if statistic == "f1" else sides[1])


def sacrebleu_time(statistic: str, references: list[str], sides: list[list[str]], kind: str) -> float:
    from sacrebleu.metrics import BLEU, CHRF
    from sacrebleu.significance import PairedTest

    logging.getLogger("sacrebleu").setLevel(logging.ERROR)

    def call() -> object:
        metric = {"bleu": BLEU, "chrf": CHRF}[statistic](references=[references])
        systems = list(zip(("old", "new"), sides, strict=True))
        return PairedTest(systems, {statistic: metric}, None, test_type=kind, n_samples=RESAMPLES)()

    return best_time(uncached(call), 0.1)


def uncached(call: Callable[[], object]) -> Callable[[], object]:
    """sacrebleu's tokenizers remember their lines, which would flatter a repeated call."""
    from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
    from sacrebleu.tokenizers.tokenizer_re import TokenizerRegexp

    def afresh() -> object:
        for tokenizer in (Tokenizer13a, TokenizerRegexp):
            tokenizer.__call__.cache_clear()
        return call()

    return afresh


def speech_times(references: list[str], sides: list[list[str]]) -> tuple[float, float]:
    from evaluatio.inference.hypothesis import paired_permutation_test
    from evaluatio.metrics.wer import word_error_rate_per_pair
    from kaldialign import bootstrap_wer_ci

    def test() -> object:
        return paired_permutation_test(*(word_error_rate_per_pair(references, side) for side in sides), RESAMPLES)

    def interval() -> object:
        return bootstrap_wer_ci(*([line.split() for line in texts] for texts in (references, *sides)), RESAMPLES)

    return best_time(test), best_time(interval)


def rows(_: Path) -> Rows:
    yield "test and interval", "evalpair", "peer", "its time", "ratio"
    times = {}
    for statistic in ("auc", "average_precision", "f1"):
        data = labelled(statistic, 100_000)
        ours = times[statistic] = best_time(comparison(statistic, *data), 2)
        peer, text = peer_time(partial(rapidstats_intervals, statistic, *data), 100_000, RANKED_DRAWS)
        yield f"{statistic}, 100,000 items", duration(ours), "rapidstats, one interval", text, ratio(peer / ours)

    references, sides = made_up_texts(2000, (0.3, 0.31))
    for statistic in ("bleu", "chrf"):
        ours = best_time(uncached(comparison(statistic, references, sides)), 2)
        peer = sum(sacrebleu_time(statistic, references, sides, kind) for kind in ("ar", "bs"))
        name = "sacrebleu's randomization and bootstrap"
        yield f"{statistic}, 2,000 segments", duration(ours), name, duration(peer), ratio(peer / ours)

    references, sides = made_up_texts(2620, (0.05, 0.055))
    ours, peer = best_time(comparison("wer", references, sides)), sum(speech_times(references, sides))
    name = "evaluatio's test and kaldialign's bootstrap"
    yield "wer, 2,620 utterances", duration(ours), name, duration(peer), ratio(peer / ours)

    ours = best_time(comparison("auc", *labelled("auc", 1_000_000)), 2)
    peak = run_process([sys.executable, "-m", "benchmarks.statistics"]).megabytes
    name = f"auc, 1,000,000 items: {peak:,.0f} MB at the peak, and {ours / times['auc']:.1f}x the time of 100,000"
    yield name, duration(ours), "", "", ""


if __name__ == "__main__":  # the process whose memory is measured
    comparison("auc", *labelled("auc", 1_000_000))()
