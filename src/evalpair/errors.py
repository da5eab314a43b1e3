"""The one family of errors that bad usage or input raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class EvalpairError(ValueError):
    """Something the user can fix. The message says what, where and how."""


class InputError(EvalpairError):
    """An eval file can't be read as it stands."""

    def __init__(self, source: object, problem: str, place: str = "") -> None:
        super().__init__(f"{source}{', ' + place if place else ''}: {problem}")


class PlanError(EvalpairError):
    """A plan, or an option that stands in for one, is invalid."""


class StoreError(EvalpairError):
    """The workspace can't be read or written."""


class DamageError(StoreError):
    """Something that was stored is lost, or is no longer what was written. Trying again won't help."""


def suggestion(name: str, known: Iterable[str]) -> str:
    close = get_close_matches(name, list(known), n=1)
    return f" Did you mean '{close[0]}'?" if close else ""
