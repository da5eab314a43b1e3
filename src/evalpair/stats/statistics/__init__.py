"""The statistics that a metric can be judged by. To add one, write a module beside `mean.py` and list it here."""

import re
from collections.abc import Callable
from contextvars import ContextVar

from evalpair.stats.statistics.base import Linearised, Sample, Statistic
from evalpair.stats.statistics.classes import Accuracy, MacroF1, OfPositiveClass
from evalpair.stats.statistics.mean import Mean, PassRate
from evalpair.stats.statistics.pooled import BitsPerByte, Perplexity, PooledRate
from evalpair.stats.statistics.quantile import Quantile
from evalpair.stats.statistics.ranking import Auc, AveragePrecision, Hits
from evalpair.stats.statistics.text import Bleu, Chrf, ErrorRate
from evalpair.stats.statistics.totals import Ratio

__all__ = ["FUNCTION", "STATISTICS", "Linearised", "Mean", "Sample", "Statistic", "statistic_named"]

# K stands for a whole number, and NN for a percentage.
STATISTICS: dict[str, Callable[..., Statistic]] = {
    "mean": Mean,
    "auc": Auc,
    "average_precision": AveragePrecision,
    "hits@K": lambda k: Hits(int(k)),
    "accuracy": Accuracy,
    "f1": lambda: OfPositiveClass(0.5, "a positive unit or a positive prediction"),
    "macro_f1": MacroF1,
    "precision": lambda: OfPositiveClass(0.0, "a positive prediction"),
    "recall": lambda: OfPositiveClass(1.0, "a positive unit"),
    "ratio": Ratio,
    "bleu": Bleu,
    "chrf": Chrf,
    "wer": lambda: ErrorRate(of_words=True),
    "cer": lambda: ErrorRate(of_words=False),
    "median": lambda: Quantile(0.5),
    "pNN": lambda percentage: Quantile(float(percentage) / 100),
    "pass@K": lambda k: PassRate(int(k), needs_all=False),
    "pass^K": lambda k: PassRate(int(k), needs_all=True),
}
# These read columns that only a harness's reader supplies, so they aren't offered to the user.
_OF_HARNESSES: dict[str, Callable[..., Statistic]] = {
    "word_perplexity": Perplexity,
    "byte_perplexity": Perplexity,
    "bits_per_byte": BitsPerByte,
    "pooled_rate": PooledRate,
}
# The statistic called `function`, while a call from Python gives one. A plan can hold only names.
FUNCTION: ContextVar[Statistic | None] = ContextVar("function", default=None)


def statistic_named(name: str) -> Statistic | None:
    for written, make in (STATISTICS | _OF_HARNESSES).items():
        pattern = re.escape(written).replace("K", r"([1-9]\d{0,5})").replace("NN", r"([1-9]\d?(?:\.\d{1,3})?)")
        if match := re.fullmatch(pattern, name.lower()):
            return make(*match.groups())
    return FUNCTION.get() if name == "function" else None
