"""Commands that fill a workspace and run it."""

import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evalpair.cli import options
from evalpair.cli.output import print_json, view_rows
from evalpair.errors import EvalpairError
from evalpair.phrases import count, listing
from evalpair.workspace import Workspace

if TYPE_CHECKING:
    from evalpair.pipeline.outcome import Outcome

no_prefect = click.option(
    "--no-prefect", is_flag=True, help="Call the same steps directly. Starts much faster."
)
reading_into_the_store: options.Decorator[Any] = options.together(
    options.key("--setting", "KEY=VALUE", "settings", multiple=True, callback=options.assignments),
    click.option("--cluster", metavar="COLUMN", help="The column of units that move together."),
    click.option(
        "--metric", "scores", multiple=True, metavar="COLUMN", help="A column that must hold scores."
    ),
    options.reading,
)


@click.command()
@click.argument("folder", default=".", envvar="EVALPAIR_WORKSPACE", type=options.folder_path, metavar="[DIR]")
def init(folder: Path) -> None:
    """Make a workspace with a commented plan."""
    from evalpair.demo import starter_files

    (folder / "inbox").mkdir(parents=True, exist_ok=True)
    if Workspace(folder).plan_files():
        click.echo(f"{folder} is a workspace already, and its plans are unchanged.")
        return
    _write_files(folder, starter_files())
    click.echo(
        f"Edit {folder / 'plans' / 'plan.yaml'}, put results in {folder / 'inbox'}/<model>/, then: evalpair run"
    )


@click.command()
@click.option(
    "--workspace",
    "folder",
    default="evalpair-demo",
    show_default=True,
    type=options.folder_path,
    metavar="DIR",
)
@no_prefect
def demo(folder: Path, no_prefect: bool) -> None:
    """Run a simulated example through the Prefect flow."""
    from evalpair.demo import demo_files
    from evalpair.report.console import show_comparisons
    from evalpair.report.terminal import say
    from evalpair.store.commits import Store

    files = demo_files()
    foreign = [path for name in ("plans", "inbox") for path in (folder / name).rglob("*") if path.is_file()]
    if foreign and not (folder / "plans" / "cheaper-support.yaml").exists():
        raise EvalpairError(
            f"{folder} holds other work, and a store is append-only. Name a new folder with --workspace."
        )
    _write_files(folder, files)
    workspace = Workspace.at(folder)
    say("This is a simulation: no model produced these results.\n", "dim")
    outcome = _run(workspace, no_prefect)
    store = Store(workspace)
    show_comparisons(store.load_comparisons(store.latest_decisions()))
    show_loose_ends(outcome)
    say("What to try next:", "bold")
    say(f"  cd {shlex.quote(str(folder))}")
    say('  evalpair sql "SELECT candidate, decision, summary FROM latest_decisions"')
    say("  evalpair inspect small-v3 --metric resolved")
    say("  evalpair report small-v3    # or open reports/index.html")
    say("  evalpair compare inbox/large-v3 inbox/small-v3 --metric resolved --margin 0.03")


@click.command()
@click.argument("paths", nargs=-1, required=True, type=options.any_path)
@click.option("--model", required=True, metavar="NAME", help="The model whose results these are.")
@reading_into_the_store
@options.workspace_folder
def ingest(paths: tuple[Path, ...], model: str, workspace: Workspace, **flags: Any) -> None:
    """Add runs to the store from anywhere. If any file is bad, none is stored."""
    from evalpair.pipeline.releases import model_name

    ingest_and_report(workspace, paths, model_name(model), flags)


@click.command()
@click.argument("run_id")
@options.workspace_folder
def withdraw(run_id: str, workspace: Workspace) -> None:
    """Leave a wrongly filed run out of future comparisons."""
    from evalpair.pipeline.ingest import withdraw_run
    from evalpair.report.terminal import say
    from evalpair.store.commits import Store

    row = withdraw_run(Store(workspace), run_id)
    say(f"Withdrew {row['model']}'s run on {row['dataset']} from {row['source']}. It stays in the history.")


@click.command()
@no_prefect
@options.as_json
@options.workspace_folder
def run(no_prefect: bool, as_json: bool, workspace: Workspace) -> None:
    """Ingest the inbox and judge whatever is new.

    Exits 0 whatever the decisions, and 2, after the other work, while a file or plan can't be read.
    """
    from evalpair.views import COMPARISON_VIEWS

    outcome = _run(workspace, no_prefect)
    rows: dict[str, Any] = {view: [] for view in COMPARISON_VIEWS if view != "deltas"}
    if outcome.comparison_ids:
        from evalpair.report.console import show_comparisons
        from evalpair.store.commits import Store

        store = Store(workspace)
        tables = store.load_comparisons(store.decisions_among(outcome.comparison_ids))
        rows = view_rows(tables) if as_json else rows
        if not as_json:
            show_comparisons(tables)
    if as_json:
        print_json(rows | {name: asdict(outcome)[name] for name in ("waiting", "problems", "ignored")})
    else:
        click.echo(
            outcome.headline()
            + f" Reports: {workspace.reports / 'index.html'}" * bool(outcome.comparison_ids)
        )
    show_loose_ends(outcome)
    sys.exit(2 if outcome.problems else 0)


def ingest_and_report(
    workspace: Workspace, paths: tuple[Path, ...], model: str, flags: dict[str, Any]
) -> None:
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
    for one in ingested.runs:
        state = "stored" if one.run_id in ingested.new_run_ids else "already stored"
        say(
            f"{one.model} on {one.dataset}: "
            f"{count(len(one.items), 'row')} of {listing([*one.scores])}; {state} as {one.run_id}."
        )
    for row in ingested.superseded:
        say(f"It replaces {row['run_id']} on {row['dataset']}, read earlier from the same path.", "yellow")
    if ingested.ignored:
        say(f"Not read, as of no known format: {listing(ingested.ignored)}.", "yellow", stderr=True)


def show_loose_ends(outcome: "Outcome") -> None:
    if lines := outcome.loose_ends():
        from evalpair.report.terminal import say

        say("\n".join(lines), "yellow", stderr=True)


def _run(workspace: Workspace, no_prefect: bool) -> "Outcome":
    from evalpair.flows.once import run_flow
    from evalpair.pipeline.workspace_run import Runner, run_workspace
    from evalpair.report.terminal import progress
    from evalpair.store.folders import Folders

    Folders(workspace).check_format()
    with progress() as announce:
        return (
            run_workspace(workspace, Runner(announce=announce))
            if no_prefect
            else run_flow(workspace, announce)
        )


def _write_files(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        if not (path := folder / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")


COMMANDS = [demo, init, ingest, withdraw, run]
