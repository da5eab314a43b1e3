"""What a run shows in Prefect's UI."""

from prefect.artifacts import create_markdown_artifact, create_table_artifact

from evalpair.pipeline.outcome import Outcome
from evalpair.report.cells import result_cells
from evalpair.report.markdown import run_summary
from evalpair.store.commits import Store

MOST_COMPARISONS, MOST_ROWS = 50, 1000


def publish_artifacts(store: Store, outcome: Outcome) -> None:
    tables = store.load_comparisons(store.decisions_among(outcome.comparison_ids[:MOST_COMPARISONS]))
    create_markdown_artifact(
        run_summary(tables, len(outcome.comparison_ids), outcome.loose_ends()), key="evalpair-summary"
    )
    if results := tables["results"][:MOST_ROWS].to_pylist():
        rows = [{"plan": row["plan"], "model": row["candidate"]} | result_cells(row) for row in results]
        create_table_artifact(rows, key="evalpair-results")
