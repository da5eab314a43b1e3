"""Releases are kept in the store, since events get lost."""

from datetime import UTC, datetime

from evalpair import tables
from evalpair.errors import EvalpairError
from evalpair.store.commits import Store

LONGEST_NAME = 200


def model_name(given: object) -> str:
    if not isinstance(given, str) or not given.strip() or len(given) > LONGEST_NAME or not given.isprintable():
        raise EvalpairError(
            f"A model's name is one line of at most {LONGEST_NAME} characters, not {str(given)[:60]!r}."
        )
    return given.strip()


def record_release(store: Store, model: str) -> None:
    if all(row["model"] != model for row in store.ledger.releases):
        store.commit({"releases": tables.from_rows("releases", [{"model": model, "created_at": datetime.now(UTC)}])})
