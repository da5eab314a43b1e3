"""The models that graded an Inspect run, and what the model under test spent apart from them."""

from collections.abc import Sequence
from typing import Any

from evalpair.hashing import digest
from evalpair.readers.credentials import safe_setting
from evalpair.readers.documents import Json
from evalpair.readers.harnesses.inspect_samples import Sample
from evalpair.run import COST

_SPENDING = {"tokens": "total_tokens", COST: "total_cost"}


class Graders:
    def __init__(self, spec: Json, samples: Sequence[Sample]) -> None:
        self.model, self.own_name = spec["model"], safe_setting(spec["model"])
        self.roles = {role: _names(model) for role, model in (spec.get("model_roles") or {}).items()}
        self.grading_roles = {"grader"}
        self.prompts = []
        self.judges = {safe_setting(name) for name in {name for one in samples for name, _ in one.grader_calls}}
        may_use_role = not spec.get("scorers")
        for scorer in spec.get("scorers") or []:
            options = scorer.get("options") or {}
            role = options.get("model_role", "grader")
            self.grading_roles.add(role)
            if "model_graded" in scorer["name"] or options.get("model"):
                self.judges.update(_names(options["model"]) if options.get("model") else self._playing(role))
                self.prompts.append([options.get("template"), options.get("instructions")])
            else:
                may_use_role = True
        used = {role for sample in samples for role in sample.role_usage} | set(self.roles if may_use_role else ())
        self.judges.update(name for role in used & self.grading_roles for name in self._playing(role))

    def settings(self) -> dict[str, str]:
        found = {f"role.{role}": ", ".join(self.roles[role]) for role in sorted(self.roles.keys() - self.grading_roles)}
        if self.judges:
            found["judge"] = ", ".join(sorted(self.judges))
        if self.prompts:
            found["judge_prompt"] = digest(self.prompts)
        return found

    def add_spending(self, samples: Sequence[Sample]) -> dict[str, str]:
        """Gives each sample its tokens and cost. Returns the reason, if they can't be told from the grader's."""
        gradings = [self._own_grading(sample) for sample in samples]
        if self.own_name in self.judges and not any(gradings):
            reason = "the model also graded, and the log doesn't say how much of its usage went on that"
            usages = [sample.usage.get(self.model, {}) for sample in samples]
            return {name: reason for name, key in _SPENDING.items() if any(usage.get(key) for usage in usages)}
        for sample, grading in zip(samples, gradings, strict=True):
            for name, key in _SPENDING.items():
                if (total := sample.usage.get(self.model, {}).get(key)) is not None:
                    sample.record.scores[name] = max(0, total - sum(usage.get(key) or 0 for usage in grading))
        return {}

    def _own_grading(self, sample: Sample) -> list[Json]:
        roles = [role for role in sample.role_usage if role in self.grading_roles]
        by_role = [sample.role_usage[role] for role in roles if self._playing(role) == [self.own_name]]
        return by_role or [usage for model, usage in sample.grader_calls if model == self.model and usage]

    def _playing(self, role: str) -> list[str]:
        """A role that was given no model falls to the model under test."""
        return self.roles.get(role) or [self.own_name]


def _names(model: Any) -> list[str]:
    if isinstance(model, list):
        return [name for one in model for name in _names(one)]
    return [safe_setting(str(model.get("model") if isinstance(model, dict) else model))]
