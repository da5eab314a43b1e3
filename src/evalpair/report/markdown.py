"""Markdown, for pull requests and Prefect's artifacts."""

import re
from collections.abc import Sequence

from evalpair.report.cells import DECISION_LABELS, result_cells
from evalpair.report.dossier import Dossier
from evalpair.report.record import swap_record
from evalpair.report.terminal import printable


def escaped(text: object) -> str:
    """Escapes text so that it cannot start markup, HTML, a link, a mention or a table cell."""
    one_line = " ".join(printable(text).split())
    marked = re.sub(
        r"[\\`*\[\]<>|~&$#]|\b_|_\b|^[-+](?![\d.])|(?<=\d)[.)](?= )|:(?=//)|(?<=www)\.", r"\\\g<0>", one_line
    )
    return marked.replace("@", "@&#8203;")


def record_markdown(dossier: Dossier) -> str:
    decision = dossier.decision
    title = escaped(f"{decision['candidate']} against {decision['baseline']}")
    blocks = [f"## {DECISION_LABELS[decision['decision']]}: {title}", escaped(decision["summary"])]
    blocks += [_table([result_cells(row) for row in dossier.results]), f"**Next:** {escaped(decision['next_step'])}"]
    if dossier.afterwards.lapse:
        blocks.insert(1, f"**This decision is no longer in force.** {escaped(dossier.afterwards.lapse)}")
    for entry in swap_record(dossier):
        blocks += [f"**{entry.label}**", _bullets(entry.lines)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def run_summary(headline: str, loose_ends: Sequence[str], dossiers: Sequence[Dossier]) -> str:
    return "\n\n".join([f"# {headline}", _bullets(loose_ends), *map(record_markdown, dossiers)])


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {escaped(line)}" for line in lines)


def _table(rows: Sequence[dict[str, str]]) -> str:
    lines = [[*rows[0]], ["---"] * len(rows[0]), *([*map(escaped, row.values())] for row in rows)] if rows else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
