"""Plans as a store keeps them. A stored plan and its hashes keep their meaning when a default changes."""

import json
from typing import Any

Fields = dict[str, Any]

# What a key that was left out meant in store format 1. Keys that came later have the value that matches what
# evalpair did without them. Never change an entry: hashes and stored plans depend on it.
_PLAN_DEFAULTS = {
    "unit": "unit",
    "unequal_repeats": False,
    "absent": "not_comparable",
    "alpha": 0.025,
    "looks": 1,
    "power": 0.8,
    "resamples": 10_000,
    "seed": 0,
    "queue_size": 25,
}
_RULE_DEFAULTS: dict[str, Fields] = {
    "metrics": {"test": "superiority", "weighting": "unit", "interval": "default"},
    "stop_rules": {"max_count": 0},
}
# Today these must be declared or evidenced.
_ASSUMED_IN_FORMAT_1 = {"direction": "higher", "statistic": "mean"}


def with_original_defaults(definition: str) -> Fields:
    """The keys of a stored plan. Format 1 left out every key that had its default value."""
    fields = _PLAN_DEFAULTS | json.loads(definition)
    fields["metrics"] = [_ASSUMED_IN_FORMAT_1 | metric for metric in fields["metrics"]]
    return fields | {key: [defaults | rule for rule in fields.get(key, [])] for key, defaults in _RULE_DEFAULTS.items()}


def without_original_defaults(fields: Fields) -> Fields:
    """What is hashed. A plan's hash changes only with its meaning, and not when a new key arrives."""
    rules = {key: [_without(defaults, rule) for rule in fields[key]] for key, defaults in _RULE_DEFAULTS.items()}
    return _without(_PLAN_DEFAULTS, fields | rules | {"columns": _without({}, fields["columns"])})


def _without(defaults: Fields, fields: Fields) -> Fields:
    return {key: value for key, value in fields.items() if value not in (None, [], {}, defaults.get(key))}
