"""Commands that read a workspace's store."""

import sys
from dataclasses import asdict

import click

from evalpair.cli import options
from evalpair.cli.output import print_json
from evalpair.workspace import Workspace


@click.command()
@click.argument("query")
@options.as_json
@options.workspace_folder
def sql(query: str, as_json: bool, workspace: Workspace) -> None:
    """Run DuckDB SQL over the views. `SHOW TABLES` lists them."""
    from evalpair.store.query import run_query

    rows = run_query(workspace, query)
    if as_json:
        print_json(rows)
        return
    from evalpair.report.terminal import say, show_table

    show_table([{name: "" if value is None else value for name, value in row.items()} for row in rows])
    if not rows:
        say("No rows.", stderr=True)


@click.command()
@click.argument("comparison_id", metavar="ID")
@options.as_json
@options.workspace_folder
def reproduce(comparison_id: str, as_json: bool, workspace: Workspace) -> None:
    """Recompute a comparison from the store alone. Exits 1 if more than the last digits differ."""
    from evalpair.operations.lookup import find_decision
    from evalpair.operations.reproduce import reproduce as recompute
    from evalpair.report.terminal import say, show_table
    from evalpair.store.commits import Store
    from evalpair.version import VERSION

    store = Store(workspace)
    decision = find_decision(store.ledger, comparison_id)
    found = recompute(store, decision)
    if as_json:
        print_json(asdict(found))
        sys.exit(1 if found.differences else 0)
    for changed in found.changed_methods:
        say(f"The method for the {changed.method} has changed: it was '{changed.stored}', and is '{changed.current}'.")
    if found.differences:
        say(f"The rows differ. They were stored by evalpair {decision['software_version']}, and this is {VERSION}.")
        show_table([asdict(difference) for difference in found.differences])
        sys.exit(1)
    say(f"Reproduced {decision['comparison_id']} ({decision['decision']}): every row agrees.")


COMMANDS = [sql, reproduce]
