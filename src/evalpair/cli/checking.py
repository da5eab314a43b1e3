"""The command that verifies the store."""

import sys
from dataclasses import asdict

import click

from evalpair.cli import options
from evalpair.cli.output import print_json
from evalpair.phrases import count
from evalpair.workspace import Workspace


@click.command()
@click.option("--accept-loss", "reason", metavar="REASON", help="Go on without what is damaged, and record why.")
@options.as_json
@options.workspace_folder
def check(reason: str | None, as_json: bool, workspace: Workspace) -> None:
    """Verify every stored file and the sequence of commits. Exits 1 on damage, and names the repair."""
    from evalpair.operations import check as checking
    from evalpair.report.terminal import say
    from evalpair.store.commits import Store

    if reason is not None and not reason.strip():
        raise click.UsageError("The reason for accepting a loss can't be empty.")
    store = Store(workspace)
    if reason:
        checking.accept_loss(store, reason.strip())
    found = checking.check(store)
    if as_json:
        print_json(asdict(found))
    else:
        for loss in found.accepted_losses:
            say(f"The loss of {loss['path']} was accepted: {loss['reason'].rstrip('.')}.", "dim")
        for part in found.damage:
            say(part.message, "yellow")
        verdict = f"{count(len(found.damage), 'part')} to repair" if found.damage else "nothing to repair"
        say(f"Checked {count(found.n_commits, 'commit')}, and found {verdict}.")
    sys.exit(1 if found.damage else 0)


COMMANDS = [check]
