"""Starting points for a workspace: a commented plan, and a simulated example."""

from importlib.resources import files

from evalpair.demo.simulation import simulated_files
from evalpair.plan import plan_schema


def starter_files() -> dict[str, str]:
    return {"plans/plan.yaml": _text("starter.yaml"), "plans/plan.schema.json": plan_schema()}


def demo_files() -> dict[str, str]:
    return {"README.md": _text("README.md"), "plans/cheaper-support.yaml": _text("plan.yaml"), **simulated_files()}


def _text(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")
