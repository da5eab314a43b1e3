"""A table with a column of scores for each model."""

from dataclasses import replace

from evalpair.errors import InputError
from evalpair.phrases import listing
from evalpair.plan import Layout
from evalpair.run import RESOURCES, Run, find_name


def split_by_column(run: Run, layout: Layout) -> list[Run]:
    """The metric takes the name that the user asked for, or else `score`."""
    models = [name for name in run.scores if name not in RESOURCES]
    if run.model or len(models) < 2:
        problem = "has a `model` column too" if run.model else "has fewer than two columns of scores"
        raise InputError(run.source, f"it {problem}, so leave out --models-from columns.")
    if len(layout.scores) > 1 or any(find_name(name, models) for name in layout.scores):
        raise InputError(
            run.source,
            "with --models-from columns every column of scores is a model, and they share one metric. "
            "Give --metric one name that isn't a column, and leave a column out with --attribute COLUMN.",
        )
    metric = next(iter(layout.scores), "score")
    note = f"The columns {listing([*map(repr, models)], 20)} are read as models, and their values as '{metric}'."
    shared = {name: "the table doesn't say which model spent it" for name in run.scores if name in RESOURCES}
    labels = {name: column for name, column in run.attributes.items() if name not in models}
    return [
        replace(
            run,
            model=model,
            scores={metric: run.scores[model]},
            attributes=labels | ({metric: run.attributes[model]} if model in run.attributes else {}),
            units={metric: run.units[model]} if model in run.units else {},
            not_compared=run.not_compared | shared,
            notes=(*run.notes, note),
        )
        for model in models
    ]
