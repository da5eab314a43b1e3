"""Tells a plan that has gained a fact from one whose rule has changed.

A fact says what the data means, and a gate may have been impossible to judge without it.
"""

from functools import partial

from evalpair.hashing import digest
from evalpair.plan.model import Plan
from evalpair.plan.stored import Fields

_PLAN_FACTS = ("columns", "statuses", "grades", "attributes", "derive", "absent")
_RULE_FACTS = {
    "metrics": ("direction", "range", "statistic", "truth", "per", "positive", "missing_values"),
    "stop_rules": ("datasets", "severe", "safe"),
}


def has_the_rule_of(plan: Plan, earlier: Plan) -> bool:
    """True if the plan has the earlier plan's rule, and at most says more about the data."""
    if plan.rule_hash == earlier.rule_hash:
        return True
    now, before = dict(plan.rule_fields), dict(earlier.rule_fields)
    for key, facts in _RULE_FACTS.items():
        rules_now, rules_before = (sorted(one.pop(key, []), key=partial(_hash_without, facts)) for one in (now, before))
        if len(rules_now) != len(rules_before) or not all(map(partial(_only_gains, facts), rules_now, rules_before)):
            return False
    return _only_gains(_PLAN_FACTS, now, before)


def facts_that_sway_intervals(plan: Plan) -> object:
    gates = [gate for gate in plan.metrics if gate.is_gate]
    of_gates = {
        (gate.name, gate.range, gate.statistic or "mean", gate.truth, gate.per, gate.positive, *gate.missing_values)
        for gate in gates
    }
    return plan.derive, plan.grades, of_gates


def _hash_without(facts: tuple[str, ...], rule: Fields) -> str:
    return digest({key: value for key, value in rule.items() if key not in facts})


def _only_gains(facts: tuple[str, ...], now: Fields, before: Fields) -> bool:
    def is_kept(key: str) -> bool:
        if key in facts and isinstance(now.get(key), dict):
            return before.get(key, {}).items() <= now[key].items()
        if key == "attributes":
            return set(before.get(key, ())) <= set(now.get(key, ()))
        return now.get(key) == before.get(key) or (key in facts and key not in before)

    return all(map(is_kept, now | before))
