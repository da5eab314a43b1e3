"""What a pass covers. It claims the most that its intervals guarantee, and no more."""

from collections.abc import Sequence

from evalpair.decide import verdicts
from evalpair.decide.gates import OWN_LIMITS, Gate
from evalpair.rows.keys import PASS

NEW_UNITS, THESE_CLUSTERS, NEW_CLUSTERS = "new_units", "these_clusters", "new_clusters"


def gate_covers(gate: Gate) -> str | None:
    """For a gate that passed. None for a stop rule, which only counts."""
    analysis = gate.analysis
    if not analysis or not analysis.shown:
        return None
    if not analysis.shown.sums.clustered:
        return NEW_UNITS
    status_of = verdicts.floor_status if gate.kind in OWN_LIMITS else verdicts.test_status
    estimates = dict.fromkeys(filter(None, map(analysis.estimates.get, analysis.deciding)))
    widened = (estimate.over_new_clusters() for estimate in estimates)
    return NEW_CLUSTERS if all(one and status_of(one) == PASS for one in widened) else THESE_CLUSTERS


def narrowest_claim(gates: Sequence[Gate]) -> tuple[str, Gate] | None:
    """What all the gates cover, and the gate that limits it."""
    claims = {claim: gate for gate in reversed(gates) if (claim := gate_covers(gate))}
    return next(((one, claims[one]) for one in (THESE_CLUSTERS, NEW_CLUSTERS, NEW_UNITS) if one in claims), None)
