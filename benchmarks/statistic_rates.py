"""Measure false passes of statistics other than the mean: python -m benchmarks.statistic_rates [WORD ...]

The samples go through the code that treats missing results, bounds and judges. Only reading and verifying are left out.
"""

import argparse
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from benchmarks.measure import print_table
from benchmarks.texts import made_up_texts
from evalpair.decide.verdicts import verdict
from evalpair.estimate.estimates import Estimate, SummarizedScores, summarize_scores
from evalpair.estimate.treatments import treat
from evalpair.plan import Plan, build
from evalpair.stats.statistics import Sample, Statistic, statistic_named
from evalpair.stats.statistics.function import UserFunction
from evalpair.verify.pairs import ModelSamples, PairedScores, UnitScores

Rng = np.random.Generator
Array = np.ndarray
# Takes each unit's cluster effect, and how far the candidate is from the baseline: 0 is equal, and 1 is worse.
Draw = Callable[[Rng, Array, float], list[Sample]]
POPULATION = 1_000_000


def _latent(rng: Rng, effects: Array, correlation: float = 0.5) -> tuple[Array, Array]:
    """Two standard normal scores for each unit. A cluster favours one model, which explains a tenth of the variance."""
    shared, first, second = rng.normal(size=(3, len(effects)))
    shared, own = shared * correlation**0.5, (0.9 - correlation) ** 0.5
    return shared + own * first - 0.1**0.5 * effects, shared + own * second + 0.1**0.5 * effects


def ranked(prevalence: float, skill: float, rng: Rng, effects: Array, gap: float) -> list[Sample]:
    """The candidate's scores are on another scale."""
    truth, (first, second) = 1.0 * (rng.random(len(effects)) < prevalence), _latent(rng, effects)
    signs = 2 * truth - 1
    scores = signs * first + skill * truth, np.exp(signs * second + (skill - 0.3 * gap) * truth)
    return [Sample(side, None, {"truth": truth}) for side in scores]


def classified(prevalence: float, threshold: float, rng: Rng, effects: Array, gap: float) -> list[Sample]:
    baseline, candidate = ranked(prevalence, 2.5, rng, effects, gap)
    return [
        replace(baseline, scores=1.0 * (baseline.scores > threshold)),
        replace(candidate, scores=1.0 * (candidate.scores > np.exp(threshold))),
    ]


def many_classes(shares: tuple[float, ...], rng: Rng, effects: Array, gap: float) -> list[Sample]:
    """Rare classes are harder, and mistakes favour common ones."""
    truth, *wrong = rng.choice(len(shares), (3, len(effects)), p=shares) * 1.0
    cuts = np.linspace(-1.3, 0.3, len(shares))[truth.astype(int)]
    sides = zip(_latent(rng, effects), (0, 0.3 * gap), wrong, strict=True)
    return [Sample(np.where(z > cuts + loss, truth, other), None, {"truth": truth}) for z, loss, other in sides]


def costs(sigma: float, success: float, rng: Rng, effects: Array, gap: float) -> list[Sample]:
    """Lognormal costs per success."""
    sides = zip(_latent(rng, effects), _latent(rng, effects), (1, 1 + 0.2 * gap), strict=True)
    return [Sample(times * np.exp(sigma * z), None, {"per": 1.0 * (ndtr(y) < success)}) for z, y, times in sides]


def latencies(timeouts: float, rng: Rng, effects: Array, gap: float) -> list[Sample]:
    """Timeouts strike at random, and the worse candidate has half as many again."""
    sides = zip(_latent(rng, effects, 0.8), (1, 1 + 0.2 * gap), (timeouts, timeouts * (1 + gap / 2)), strict=True)
    return [Sample(np.where(rng.random(len(z)) < share, np.nan, times * np.exp(z))) for z, times, share in sides]


def attempts(rng: Rng, effects: Array, gap: float) -> list[Sample]:
    chances = (1 / (1 + np.exp(loss - 1 - 2 * z)) for z, loss in zip(_latent(rng, effects), (0, gap / 2), strict=True))
    return [Sample(1.0 * rng.binomial(5, one), None, {"attempts": np.full(len(one), 5.0)}) for one in chances]


@cache
def _counted(name: str) -> Array:
    """Counts by quality and by segment. The last quality is an empty output."""
    references, outputs = made_up_texts(600, (0.05, 0.15, 0.3, 0.5))
    return np.array([statistic_named(name).count(texts, references) for texts in (*outputs, [""] * len(references))])


def texts(name: str, empty: float, rng: Rng, effects: Array, gap: float) -> list[Sample]:
    """Only the worse candidate has empty outputs, unless the models are equal."""
    counts, found = _counted(name), []
    segments = rng.integers(counts.shape[1], size=len(effects))
    for z, share in zip(_latent(rng, effects, 0.85), (empty * (1 - gap), empty), strict=True):
        quality = np.where(rng.random(len(z)) < share, -1, np.digitize(-z, (-0.5, 0.5, 1.5)))
        found.append(Sample(np.zeros(len(z)), None, {"counts": counts[quality, segments]}))
    return found


def correlated(rng: Rng, effects: Array, gap: float) -> list[Sample]:
    truth, noises = rng.normal(size=len(effects)), zip(_latent(rng, effects), (0.6, 0.6 + 0.2 * gap), strict=True)
    return [Sample(truth + spread * z, None, {"truth": truth}) for z, spread in noises]


def seeded(spread: float, rng: Rng, effects: Array, gap: float) -> list[Sample]:
    """Five runs of each model on one test set. Each run has a skill of its own."""
    truth, found = 1.0 * (rng.random(len(effects)) < 0.5), []
    for z, skill in zip(_latent(rng, effects), (1.5, 1.5 - 0.3 * gap), strict=True):
        for _ in range(5):
            scores = 0.9 * z + 0.4 * rng.normal(size=len(z)) + truth * rng.normal(skill, spread)
            found.append(Sample(scores, None, {"truth": truth}))
    return found


def _correlation(truth: Array, values: Array) -> float:
    truth, values = truth - truth.mean(), values - values.mean()
    return float(truth @ values / np.sqrt((truth @ truth) * (values @ values)))


@dataclass(frozen=True)
class Design:
    statistic_name: str
    description: str
    draw: Draw
    n_units: int
    cluster_size: int = 1
    is_relative: bool = False  # the margin is a share of the baseline's value
    is_averaged: bool = False  # the truth is the mean over evals of this size, and not one population's value

    @property
    def name(self) -> str:
        n_clusters = self.n_units // self.cluster_size
        size = f"{self.n_units:,} units" if self.cluster_size == 1 else f"{n_clusters} x {self.cluster_size}"
        return ", ".join(filter(None, [self.statistic_name, size, self.description]))

    @property
    def statistic(self) -> Statistic:
        return statistic_named(self.statistic_name) or UserFunction(_correlation)

    @property
    def sign(self) -> int:
        return 1 if self.statistic.direction == "higher" or self.statistic.reads == "function" else -1

    def sample(self, rng: Rng, gap: float) -> tuple[list[Sample], list[Sample]]:
        runs = self.draw(rng, np.repeat(rng.normal(size=self.n_units // self.cluster_size), self.cluster_size), gap)
        return runs[: len(runs) // 2], runs[len(runs) // 2 :]

    def value(self, run: Sample) -> float:
        if self.statistic_name == "function":
            return _correlation(run.columns["truth"], run.scores)
        return self.statistic.linearise(run.with_scores(np.isnan(run.scores), np.inf)).value

    def truth(self, rng: Rng) -> Array:
        if self.is_averaged:
            n_evals = 2000 // len(self.sample(rng, 1.0)[0])
            values = [[[*map(self.value, runs)] for runs in self.sample(rng, 1.0)] for _ in range(n_evals)]
            return np.mean(values, axis=(0, 2))
        size = POPULATION // 5 if self.statistic.reads == "text" else POPULATION
        return np.array([self.value(run) for run in self.draw(rng, rng.normal(size=size), 1.0)])

    def plan(self, **rule: object) -> Plan:
        metric = {"name": "score", "direction": "higher" if self.sign > 0 else "lower", **rule}
        fields = {"name": "simulated", "owner": "benchmark", "baseline": "old", "candidates": "new", "resamples": 999}
        return build(Plan, fields | {"metrics": [metric]})

    def summarized(self, plan: Plan, sides: tuple[list[Sample], list[Sample]]) -> SummarizedScores | None:
        """Missing results count as failures. A pass must hold under the other treatments too, so it is rarer."""
        units = [
            UnitScores(*[runs[0].scores] * 3, 1.0 * np.isnan(runs[0].scores), np.zeros(self.n_units, np.int8), {})
            for runs in sides
        ]
        pairs = PairedScores(
            rule=plan.metrics[0],
            dataset="simulated",
            parts=[],
            direction=plan.metrics[0].direction,
            value_range=None,
            range_is_assumed=False,
            pass_fail=False,
            baseline=units[0],
            candidate=units[1],
            cluster_by=None,
            clusters=np.arange(self.n_units) // self.cluster_size if self.cluster_size > 1 else None,
            cluster_labels=None,
            whole_runs=[],
            statistic=self.statistic,
            samples=[ModelSamples(runs, [*map(str, range(len(runs)))]) for runs in sides],
        )
        treated = treat(pairs, "fail")
        return summarize_scores(plan, treated, "shown") if treated else None


def _designs() -> list[Design]:
    even, rare, easy = partial(ranked, 0.5, 1.5), partial(ranked, 0.02, 2.0), partial(ranked, 0.5, 3.0)
    common, seldom = partial(classified, 0.3, 1.25), partial(classified, 0.02, 2.3)
    classes, edges = partial(many_classes, (0.6, 0.25, 0.1, 0.03, 0.02)), partial(ranked, 0.5, 2.5)
    return [
        Design("auc", "near 0.98", easy, 40),
        Design("auc", "2% positive", rare, 500),
        Design("auc", "", even, 2000),
        Design("auc", "", even, 400, 20),
        Design("auc", "5 seeds that differ", partial(seeded, 0.15), 1000, is_averaged=True),
        Design("average_precision", "", even, 40),
        Design("average_precision", "2% positive", rare, 500),
        Design("average_precision", "10% positive", partial(ranked, 0.1, 1.5), 2000),
        Design("average_precision", "", even, 400, 20),
        *(Design(f"hits@{k}", "half negative", edges, 2000, is_averaged=True) for k in (1, 10, 50)),
        Design("hits@10", "half negative", edges, 400, 20, is_averaged=True),
        Design("accuracy", "", classes, 60),
        Design("accuracy", "", classes, 400, 20),
        *(
            design
            for name in ("f1", "precision", "recall")
            for design in (
                Design(name, "", common, 60),
                Design(name, "2% positive", seldom, 500),
                Design(name, "", common, 400, 20),
            )
        ),
        Design("macro_f1", "5 classes, the rarest 2%", classes, 60),
        Design("macro_f1", "5 classes, the rarest 2%", classes, 500),
        Design("macro_f1", "5 classes, the rarest 2%", classes, 400, 20),
        Design("ratio", "sigma 1.5, 60% succeed", partial(costs, 1.5, 0.6), 30),
        Design("ratio", "sigma 0.5, 10% succeed", partial(costs, 0.5, 0.1), 100),
        Design("ratio", "sigma 1, relative", partial(costs, 1.0, 0.6), 400, 20, is_relative=True),
        *(
            design
            for name in ("wer", "bleu", "chrf")
            for design in (
                Design(name, "2% empty", partial(texts, name, 0.02), 100),
                Design(name, "1% empty", partial(texts, name, 0.01), 400, 20),
            )
        ),
        Design("cer", "2% empty", partial(texts, "cer", 0.02), 100),
        Design("median", "", partial(latencies, 0.0), 20),
        Design("median", "", partial(latencies, 0.0), 400, 20),
        Design("p95", "", partial(latencies, 0.0), 60),
        Design("p95", "relative", partial(latencies, 0.0), 100, is_relative=True),
        Design("p95", "3% time out, relative", partial(latencies, 0.02), 1000, is_relative=True),
        Design("p95", "relative", partial(latencies, 0.0), 400, 20, is_relative=True),
        Design("pass@3", "5 attempts", attempts, 40),
        Design("pass^3", "5 attempts", attempts, 400, 20),
        Design("function", "a correlation", correlated, 40),
    ]


DESIGNS = {design.name: design for design in _designs()}


class Rates(NamedTuple):
    """In percent of all evals."""

    margin: float
    other_end: float  # a false fail, or a false pass had the models been swapped
    own_limit: float
    superiority: float
    unbounded: float


def rates(name: str, runs: int) -> Rates:
    design, rng = DESIGNS[name], np.random.default_rng(zlib.crc32(name.encode()))
    baseline, candidate = design.truth(rng)
    # Bounds don't depend on where an absolute limit lies, so they are compared with the truth itself.
    limit = {"relative_margin": candidate / baseline - 1} if design.is_relative else {"margin": 0.01}
    gated = design.plan(**limit, **{"floor" if design.sign > 0 else "ceiling": 0.5}, reason="simulated")
    plain, counts = design.plan(), np.zeros(5)
    for _ in range(runs):
        counts[3] += _is_superior(design.summarized(plain, design.sample(rng, 0.0)))
        if not (found := design.summarized(gated, design.sample(rng, 1.0))):
            counts[4] += 1
            continue
        delta = found.difference.shift if design.is_relative else candidate - baseline
        (worst, best), (own_worst, _) = (
            sorted([design.sign * (end - truth) for end in (one.bounds.low, one.bounds.high)])
            for one, truth in ((found.difference, delta), (found.own, candidate))
        )
        counts += worst > 0, best < 0, own_worst > 0, 0, np.isinf(worst)
    return Rates(*(100 * counts / runs).tolist())


def _is_superior(found: SummarizedScores | None) -> bool:
    if not found or found.treated.pairs.sign * found.delta <= found.sums.se:  # too near zero to be worth resampling
        return False
    return verdict(Estimate(**vars(found), answers={found.permutation: found.permutation.call()})) == "superior"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="only the designs whose name holds one of these")
    parser.add_argument("--runs", type=int, default=1000)
    given = parser.parse_args()
    names = [name for name in DESIGNS if any(word in name for word in given.words or [""])]

    def rows():
        yield "design", "margin %", "other end %", "floor or ceiling %", "superiority %", "no bound %"
        for name in names:
            yield name, *(f"{rate:.1f}" for rate in rates(name, given.runs))

    print_table(rows())


if __name__ == "__main__":
    main()
