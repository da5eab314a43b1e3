"""Paired, cluster-aware decisions on whether one model can replace another."""

from evalpair.api import Comparison, compare, prefer
from evalpair.errors import EvalpairError
from evalpair.version import VERSION as __version__

__all__ = ["Comparison", "EvalpairError", "__version__", "compare", "prefer"]
