"""Each query's scores, from ir_measures."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

from evalpair.errors import InputError
from evalpair.readers.outputs.trec_files import Judgments, Rankings

EXAMPLES = "nDCG@10, AP, RR@10, P@10 or R@100"


def measure_named(name: str, path: Path) -> Any | None:
    """The measure with this name in ir_measures, in any letter case."""
    library = _ir_measures(path)
    for known in library.measures.registry:
        if name.lower().startswith(known.lower()):
            with suppress(ValueError, NameError, KeyError, AssertionError):
                measure = library.parse_measure(known + name[len(known) :])
                measure.validate_params()
                if measure.params.get("cutoff", 1) > 0:  # trec_eval ends the process on a cutoff of 0
                    return measure
    return None


def scores_by_query(
    measures: Mapping[str, Any], judgments: Judgments, rankings: Rankings, path: Path
) -> dict[str, dict[str, float]]:
    library = _ir_measures(path)
    scores = {}
    for name, measure in measures.items():
        try:
            scores[name] = {one.query_id: one.value for one in library.iter_calc([measure], judgments, rankings)}
        except (ValueError, TypeError, ArithmeticError, RuntimeError, CalledProcessError) as error:
            raise InputError(path, f"ir_measures can't compute {name}: {' '.join(str(error).split())}") from None
    return scores


def _ir_measures(path: Path) -> Any:
    try:
        import ir_measures
    except ModuleNotFoundError:
        raise InputError(path, "scoring a TREC run needs `pip install 'evalpair[retrieval]'`.") from None
    return ir_measures
