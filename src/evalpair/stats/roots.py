"""Where a monotone condition changes. SciPy's root finders take longer to import than to run."""

from collections.abc import Callable


def boundary(holds: Callable[[float], bool], inside: float, outside: float, steps: int = 52) -> float:
    """Bisect from a point where `holds` is true to one where it is not; errs toward the outside."""
    for _ in range(steps):
        middle = (inside + outside) / 2
        if holds(middle):
            inside = middle
        else:
            outside = middle
    return outside


def falling_root(value_and_slope: Callable[[float], tuple[float, float]], low: float, high: float, at: float) -> float:
    """Where a falling function crosses zero, by Newton's method kept between `low` and `high`.

    The function's values must be on the scale of a z score. Failing convergence, the answer errs toward `low`.
    """
    for _ in range(100):
        if not low < at < high:
            at = (low + high) / 2
        if not low < at < high:
            break
        value, slope = value_and_slope(at)
        if abs(value) < 1e-8:
            return at
        low, high = (at, high) if value > 0 else (low, at)
        if slope < 0:
            at -= value / slope
    return low
