"""Markdown, for pull requests and Prefect's artifacts."""

import re
from collections.abc import Sequence

from evalpair.phrases import count
from evalpair.report.cells import DECISION_LABELS
from evalpair.report.terminal import printable
from evalpair.tables import Tables


def escaped(text: object) -> str:
    """Text that stays text: no markup, HTML, link, mention or table cell can start inside it."""
    one_line = " ".join(printable(text).split())
    marked = re.sub(r"[\\`*_\[\]<>|~&$#!]|^[-+=]|(?<=^\d)[.)]|:(?=//)|(?<=www)\.", r"\\\g<0>", one_line)
    return marked.replace("@", "@&#8203;")


def run_summary(tables: Tables, n_decisions: int, loose_ends: Sequence[str]) -> str:
    lines = [f"# {count(n_decisions, 'new decision')}"]
    for row in tables["decisions"].to_pylist():
        title = escaped(f"{row['candidate']} against {row['baseline']} ({row['plan']})")
        lines += [f"## {DECISION_LABELS[row['decision']]}: {title}", escaped(row["summary"])]
    return "\n\n".join([*lines, *(f"- {escaped(line)}" for line in loose_ends)])
