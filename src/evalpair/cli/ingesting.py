"""Commands that put runs into the store, and take them out of force."""

from pathlib import Path
from typing import Any

import click

from evalpair.cli import options
from evalpair.phrases import count, listing
from evalpair.workspace import Workspace

reading_into_the_store: options.Decorator[Any] = options.together(
    options.key("--setting", "KEY=VALUE", "settings", multiple=True, callback=options.assignments),
    click.option("--cluster", metavar="COLUMN", help="The column of units that move together."),
    click.option("--metric", "scores", multiple=True, metavar="COLUMN", help="A column that must hold scores."),
    options.reading,
)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=options.any_path)
@click.option("--model", required=True, metavar="NAME", help="The model whose results these are.")
@reading_into_the_store
@options.workspace_folder
def ingest(paths: tuple[Path, ...], model: str, workspace: Workspace, **flags: Any) -> None:
    """Add runs to the store from anywhere. If any file is bad, none is stored."""
    from evalpair.operations.releases import model_name

    ingest_and_report(workspace, paths, model_name(model), flags)


@click.command()
@click.argument("run_id")
@options.workspace_folder
def withdraw(run_id: str, workspace: Workspace) -> None:
    """Leave a wrongly filed run out of future comparisons."""
    from evalpair.operations.withdraw import withdraw_run
    from evalpair.report.terminal import say
    from evalpair.store.commits import Store

    row = withdraw_run(Store(workspace), run_id)
    say(f"Withdrew {row['model']}'s run on {row['dataset']} from {row['source']}. It stays in the history.")


def ingest_and_report(workspace: Workspace, paths: tuple[Path, ...], model: str, flags: dict[str, Any]) -> None:
    from evalpair.pipeline.ingest import ingest_paths
    from evalpair.pipeline.plans import load_plans
    from evalpair.plan import Layout, build
    from evalpair.report.terminal import progress, say
    from evalpair.store.commits import Store

    fields = options.given(flags)
    roles = {role: fields.pop(role) for role in ("id", "cluster") if role in fields}
    layout = build(Layout, fields | {"columns": fields.get("columns", {}) | roles})
    with progress() as announce:
        announce("Reading")
        ingested = ingest_paths(Store(workspace), paths, model, load_plans(workspace)[0], layout)
    for row in ingested.runs:
        state = "stored" if row["run_id"] in ingested.new_run_ids else "already stored"
        size = f"{count(row['n_rows'], 'row')} of {listing(row['metrics'])}"
        say(f"{row['model']} on {row['dataset']}: {size}; {state} as {row['run_id']}.")
    for row in ingested.superseded:
        say(f"It replaces {row['run_id']} on {row['dataset']}, read earlier from the same path.", "yellow")
    if ingested.ignored:
        say(f"Not read, as of no known format: {listing(ingested.ignored)}.", "yellow", stderr=True)


COMMANDS = [ingest, withdraw]
