"""The ways of reducing a sample's epochs that are statistics of ours."""

import math
import re

import numpy as np

from evalpair.run import OK, Run, starts_of_units
from evalpair.stats.statistics import Sample
from evalpair.stats.statistics.mean import PassRate


def pass_rate(reducer: str | None, total: float, name: str, *readings: Run) -> str | None:
    """`pass@K` for `pass_at_K` and `pass^K` for `pass_k_K`, if some reading of the score's rows gives the total."""
    if not (match := re.fullmatch(r"pass_(at|k)_([1-9]\d{0,5})", reducer or "")):
        return None
    statistic = PassRate(int(match[2]), needs_all=match[1] == "k")
    if not any(math.isclose(_value(statistic, run, name), total, rel_tol=1e-6, abs_tol=1e-9) for run in readings):
        return None
    return f"pass{'^' if statistic.needs_all else '@'}{statistic.k}"


def _value(statistic: PassRate, run: Run, name: str) -> float:
    """Epochs without a score are left out, and so is a sample that then has too few."""
    score, starts = run.scores[name], starts_of_units(run.items["unit_id"])
    is_known = score.statuses == OK
    attempts, passes = (np.add.reduceat(1.0 * marks, starts) for marks in (is_known, is_known & (score.values == 1)))
    enough = attempts >= statistic.k
    if not enough.any() or not np.isin(score.values[is_known], (0, 1)).all():
        return math.nan
    return statistic.linearise(Sample(passes[enough], None, {"attempts": attempts[enough]})).value
