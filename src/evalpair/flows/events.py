"""The events that evalpair sends and expects."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from prefect.client.orchestration import get_client
from prefect.events import Event

from evalpair.errors import EvalpairError
from evalpair.operations.releases import model_name
from evalpair.rows.ledger import DecisionRow

RELEASED = "evalpair.model.released"
DECISION_FIELDS = ("comparison_id", "plan", "baseline", "candidate", "decision", "summary", "next_step")


def release_event(model: str) -> Event:
    return _event(RELEASED, f"evalpair.model.{model}", {"model": model}, uuid.uuid4())


def decision_fields(decision: Mapping[str, object]) -> dict[str, object]:
    return {name: decision[name] for name in DECISION_FIELDS}


def decision_event(decision: DecisionRow) -> Event:
    """The event's id is derived from the comparison's id, so sending it twice makes one event."""
    identity = f"{decision['comparison_id']} {decision['created_at']}"
    return _event(
        f"evalpair.decision.{decision['decision']}",
        f"evalpair.comparison.{decision['comparison_id']}",
        decision_fields(decision),
        uuid.uuid5(uuid.NAMESPACE_URL, identity),
    )


def released_model(payload: object) -> str:
    if not isinstance(payload, Mapping) or "model" not in payload:
        raise EvalpairError('The release event is malformed. Its payload must be like {"model": "small-v2"}.')
    return model_name(payload["model"])


def send(events: Sequence[Event]) -> None:
    """Raises unless the server takes them. Prefect's own `emit_event` returns normally with the server down."""
    with get_client(sync_client=True) as client:
        client.request("POST", "/events", json=[event.model_dump(mode="json") for event in events])


def _event(name: str, resource: str, payload: dict[str, Any], identity: uuid.UUID) -> Event:
    return Event.model_validate(
        {"event": name, "resource": {"prefect.resource.id": resource}, "payload": payload, "id": identity}
    )
