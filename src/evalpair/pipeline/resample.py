"""Step 3: permutation and bootstrap tasks, side by side."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

from evalpair.analysis.estimates import Calculation
from evalpair.decide import Case
from evalpair.stats import thread_count

MOST_TASKS_OF_A_KIND = 32  # each costs Prefect's server about 30 ms

Calls = list[Callable[[], Any]]


class Pending(Protocol):
    def result(self) -> Any: ...


# Starts `evaluate` on the calls somewhere. The first argument says which kind they are.
Submit = Callable[[str, Calls], Pending]


def evaluate(calls: Calls) -> list[Any]:
    return [call() for call in calls]


def resample(cases: Iterable[Case], submit: Submit | None = None) -> None:
    """Answers every calculation. Each has its own seed, so how they are dealt out changes no bit."""
    if submit is None:
        with ThreadPoolExecutor(thread_count()) as pool:
            return resample(cases, lambda _, calls: pool.submit(evaluate, calls))
    calculations = [calculation for case in cases for calculation in case.calculations]
    hands = [
        hand
        for pair in zip(*(_deal(calculations, kind) for kind in ("permutation", "bootstrap")), strict=True)
        for hand in pair
        if hand
    ]
    pending = [submit(hand[0].kind, [calculation.call for calculation in hand]) for hand in hands]
    for hand, task in zip(hands, pending, strict=True):
        for calculation, answer in zip(hand, task.result(), strict=True):
            calculation.answer = answer
    return None


def _deal(calculations: Sequence[Calculation[Any]], kind: str) -> list[list[Calculation[Any]]]:
    count = min(MOST_TASKS_OF_A_KIND, 2 * thread_count())
    largest_first = sorted((one for one in calculations if one.kind == kind), key=lambda one: -one.size)
    return [largest_first[start::count] for start in range(count)]
