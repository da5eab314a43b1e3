"""Commands that need no workspace."""

import sys
from pathlib import Path
from typing import Any

import click

from evalpair.cli import options
from evalpair.cli.output import print_json, view_rows

EXIT_CODES = {"pass": 0, "inconclusive": 3, "fail": 4, "not_comparable": 5}


@click.command(cls=options.RangeCommand)
@click.argument("inputs", nargs=-1, required=True, type=options.any_path, metavar="BASELINE CANDIDATE...")
@options.rule
@options.key("--slice", "COLUMN", "slices", multiple=True)
@options.key("--must-match", "SETTING", multiple=True)
@options.key("--resamples", "N")
@options.key("--seed", "N")
@options.reading
@options.as_json
def compare(inputs: tuple[Path, ...], as_json: bool, **flags: Any) -> None:
    """Judge candidates against a baseline, from files or folders.

    Exits 0 for pass, 3 inconclusive, 4 fail and 5 not comparable: the highest over the candidates.
    """
    from evalpair.pipeline.direct import compare_inputs
    from evalpair.report.console import show_comparisons
    from evalpair.report.terminal import progress

    with progress() as announce:
        compared = compare_inputs(inputs, options.rule_options(flags), announce)
    if as_json:
        print_json(view_rows(compared.tables))
    else:
        show_comparisons(compared.tables)
    sys.exit(max(EXIT_CODES[decision] for decision in compared.tables["decisions"]["decision"].to_pylist()))


COMMANDS = [compare]
