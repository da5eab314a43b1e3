"""How a flow run tells people what it did."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from prefect import get_run_logger
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from evalpair.flows.artifacts import publish_artifacts
from evalpair.pipeline.outcome import Outcome
from evalpair.report.terminal import printable
from evalpair.store.commits import Store


@dataclass
class Caller:
    """A command that runs the flow in its own process. Parameters go to the server, so this can't be one."""

    announce: Callable[[str], None] = lambda activity: None
    outcome: Outcome | None = None


caller: ContextVar[Caller | None] = ContextVar("caller", default=None)


def print_unless_called(text: str) -> None:
    """Prefect's own logs are kept off the console, and a command prints its own account."""
    if not caller.get():
        print(printable(text), flush=True)


def final_state(store: Store, outcome: Outcome) -> State[Any]:
    publish_artifacts(store, outcome)
    decided = [
        f"{row['decision']}: {row['candidate']} against {row['baseline']} ({row['plan']})"
        for row in store.decisions_among(outcome.comparison_ids)
    ]
    account = "\n".join([f"{outcome.ended_at} {outcome.headline()}", *decided, *outcome.loose_ends()])
    get_run_logger().info(printable(account))
    print_unless_called(account)
    if watching := caller.get():
        watching.outcome = outcome
    if outcome.problems:
        return Failed(message=" ".join(problem.message for problem in outcome.problems[:5]))
    return Completed(message=outcome.headline())
