"""What to compare and by which rule. Every statistical option is defined here, once."""

from evalpair.plan.documents import build, read_document
from evalpair.plan.layout import Columns, Layout
from evalpair.plan.metric import Metric
from evalpair.plan.model import Exclusion, Plan, StopRule, plan_schema

__all__ = ["Columns", "Exclusion", "Layout", "Metric", "Plan", "StopRule", "build", "plan_schema", "read_document"]
