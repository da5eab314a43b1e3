"""Tells a plan that has gained a fact from one whose rule has changed.

A fact says what the data means, and a gate may have been impossible to judge without it.
"""

from evalpair.hashing import digest
from evalpair.plan.model import Plan
from evalpair.plan.stored import Fields

_PLAN_FACTS = ("columns", "statuses", "grades", "attributes", "derive", "absent")
_METRIC_FACTS = ("direction", "range")


def has_the_rule_of(plan: Plan, earlier: Plan) -> bool:
    """True if the plan has the earlier plan's rule, and at most says more about the data."""
    if plan.rule_hash == earlier.rule_hash:
        return True
    now, before = plan.rule_fields, earlier.rule_fields
    gates_now, gates_before = (sorted(rule["metrics"], key=_gate_without_facts) for rule in (now, before))
    return (
        _only_gains(_PLAN_FACTS, now | {"metrics": None}, before | {"metrics": None})
        and len(gates_now) == len(gates_before)
        and all(_only_gains(_METRIC_FACTS, *gates) for gates in zip(gates_now, gates_before, strict=True))
    )


def facts_that_sway_intervals(plan: Plan) -> object:
    return plan.derive, plan.grades, plan.attributes, {(gate.name, gate.range) for gate in plan.metrics if gate.is_gate}


def _gate_without_facts(gate: Fields) -> str:
    return digest({key: value for key, value in gate.items() if key not in _METRIC_FACTS})


def _only_gains(facts: tuple[str, ...], now: Fields, before: Fields) -> bool:
    def is_kept(key: str) -> bool:
        if key in facts and isinstance(now.get(key), dict):
            return before.get(key, {}).items() <= now[key].items()
        if key == "attributes":
            return set(before.get(key, ())) <= set(now.get(key, ()))
        return now.get(key) == before.get(key) or (key in facts and key not in before)

    return all(map(is_kept, now | before))
