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
