"""What people's labels showed about a judge."""

import math

import numpy as np

from evalpair.estimate.estimates import Estimate
from evalpair.phrases import count, number, percent
from evalpair.stats.cluster_t import t_quantile
from evalpair.stats.correction import Correction


def describe_correction(correction: Correction) -> str:
    people, judge, _ = correction.deltas
    agreement, bias = float(np.mean(np.sign(people) == np.sign(judge))), float((judge - people).mean())
    sentences = [
        f"The judge is corrected by people's scores for {count(correction.n_labels, 'unit')}.",
        f"It agrees with them on {percent(agreement)} about which model did better, and its delta is off by "
        f"{number(bias, signed=True)}.",
    ]
    if alone := float(people.var()) / len(people):
        of_labels, of_judge = _variances(correction)
        ratio = math.sqrt((of_labels / len(people) + of_judge) / alone)
        sentences.append(
            f"Apart from any clusters, the error is {percent(ratio)} of what their scores alone would give."
        )
    return " ".join(sentences)


def more_labels(correction: Correction, estimate: Estimate, power: float) -> str:
    """Roughly how many labels would settle the test, if the estimate holds."""
    interval, ends = estimate.interval, (estimate.interval.low, estimate.interval.high)
    sides = [
        (side, end, limit) for side, end, limit in zip((-1, 1), ends, estimate.limits, strict=True) if limit is not None
    ]
    slack = 1 + t_quantile(math.inf, 1 - power) / t_quantile(math.inf, estimate.alpha)
    growth = 0.0
    for side, end, limit in sides:
        room = side * (limit - interval.estimate)
        growth = max(growth, (slack * (end - interval.estimate) / room) ** 2 if room > 0 else math.inf)
    needed = correction.n_labels * max(growth, 1.25)
    if needed > correction.is_graded.sum():
        return "Labelling every unit is unlikely to settle it: the estimate is too near the limit, or beyond it."
    return (
        f"If the estimate holds, about {math.ceil(needed) - correction.n_labels:,} more random labels would settle it."
    )


def _variances(correction: Correction) -> tuple[float, float]:
    """That of one label's error, and that of the judge's mean over the other units."""
    people, judge, others = correction.deltas
    of_judge = correction.trust**2 * float(others.var()) / len(others) if len(others) else 0.0
    return float((people - correction.trust * judge).var()), of_judge
