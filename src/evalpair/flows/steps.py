"""The pipeline's steps as Prefect tasks."""

import operator
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.utilities.annotations import quote

from evalpair.errors import EvalpairError
from evalpair.pipeline.workspace_run import Runner

if TYPE_CHECKING:
    from evalpair.pipeline.resample import Calls, Pending

RETRY_DELAYS = [1.0, 5.0]


def _is_transient(task: Any, task_run: Any, state: Any) -> bool:
    """A full disk or a dropped connection may pass. Bad input won't."""
    return isinstance(state.result(raise_on_failure=False), OSError)


# Arrays stay out of Prefect's caches and result store, and `quote` keeps it from walking through them.
@task(
    cache_policy=NO_CACHE,
    persist_result=False,
    retries=len(RETRY_DELAYS),
    retry_delay_seconds=RETRY_DELAYS,
    retry_condition_fn=_is_transient,
)
def _step(work: Any) -> Any:
    return work()


@contextmanager
def steps_as_tasks(dask: str | None, announce: Callable[[str], None]) -> Iterator[Runner]:
    with ExitStack() as stack:
        connect = cache(lambda: stack.enter_context(_dask_client(dask or "")))

        def submit(kind: str, calls: "Calls") -> "Pending":
            from evalpair.pipeline.resample import evaluate

            work = partial(_evaluate_on_dask, connect(), calls) if dask else partial(evaluate, calls)
            return _step.with_options(name=kind).submit(quote(work))

        yield Runner(lambda name, work: _step.with_options(name=name)(quote(work)), submit, announce)


def _evaluate_on_dask(client: Any, calls: "Calls") -> list[Any]:
    """The task stays here and only its arrays travel, so workers need neither the workspace nor Prefect's API."""
    return client.gather(client.map(operator.call, calls, pure=False))


@contextmanager
def _dask_client(address: str) -> Iterator[Any]:
    try:
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise EvalpairError("The dask setting needs an extra: install evalpair with [dask].") from None
    local = {"cluster_kwargs": {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}}
    options: dict[str, Any] = local if address == "local" else {"address": address}
    with DaskTaskRunner(**options) as runner:
        yield runner.client
