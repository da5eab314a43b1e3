"""Where the steps run. The flow has a runner that makes each step a Prefect task; this one just calls it."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol, Self, TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")
Result_co = TypeVar("Result_co", covariant=True)
# Makes each call, here or on a cluster, and returns the answers in order.
Evaluate = Callable[[Sequence[Callable[[], Any]]], list[Any]]


class StepRun(Protocol[Result_co]):
    def result(self) -> Result_co: ...


After = Sequence[StepRun[Any]]  # the steps whose results a step uses


class Runner(Protocol):
    def run(self, step: Callable[[*Arguments], Result], *arguments: *Arguments, after: After = ()) -> StepRun[Result]:
        """Returns when the step has ended."""

    def start(self, step: Callable[[*Arguments], Result], *arguments: *Arguments, after: After = ()) -> StepRun[Result]:
        """Returns at once, so that steps can run side by side."""

    def evaluator(self) -> Evaluate:
        """Where to resample."""

    def announce(self, activity: str) -> None:
        """Tells whoever is watching what is being done."""


def evaluate_here(calls: Sequence[Callable[[], Any]]) -> list[Any]:
    return [call() for call in calls]


class LocalRunner:
    def __init__(self, announce: Callable[[str], None] = lambda activity: None) -> None:
        self._announce = announce
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def run(self, step: Callable[[*Arguments], Result], *arguments: *Arguments, after: After = ()) -> StepRun[Result]:
        ended: Future[Result] = Future()
        ended.set_result(step(*arguments))
        return ended

    def start(self, step: Callable[[*Arguments], Result], *arguments: *Arguments, after: After = ()) -> StepRun[Result]:
        from evalpair.stats import thread_count  # a run with nothing to do never loads NumPy

        self._pool = self._pool or ThreadPoolExecutor(thread_count())
        return self._pool.submit(step, *arguments)

    def evaluator(self) -> Evaluate:
        return evaluate_here

    def announce(self, activity: str) -> None:
        self._announce(activity)
