"""The pipeline's steps as Prefect tasks."""

from collections.abc import Callable
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.utilities.annotations import quote

from evalpair.pipeline.workspace_run import Runner

# Arrays stay out of Prefect's caches, result store and parameter inspection.
_PLAIN: dict[str, Any] = {"cache_policy": NO_CACHE, "persist_result": False}


@task(**_PLAIN)
def _step(work: Callable[[], Any]) -> Any:
    return work()


@task(**_PLAIN)
def _resample(calls: list[Callable[[], Any]]) -> list[Any]:
    from evalpair.pipeline.resample import evaluate

    return evaluate(calls)


def task_runner_steps(announce: Callable[[str], None]) -> Runner:
    return Runner(
        call=lambda name, work: _step.with_options(name=name)(quote(work)),  # type: ignore[call-overload]
        submit=lambda kind, calls: _resample.with_options(name=kind).submit(quote(calls)),  # type: ignore[call-overload]
        announce=announce,
    )
