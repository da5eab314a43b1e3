"""The statistics that a metric can be judged by. To add one, write a module beside `mean.py` and list it here."""

from evalpair.stats.statistics.base import Sample, Statistic
from evalpair.stats.statistics.mean import Mean

__all__ = ["STATISTICS", "Sample", "Statistic"]

STATISTICS: dict[str, Statistic] = {
    "mean": Mean(),
}
