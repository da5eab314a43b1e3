"""Maps a table's status words to the five statuses."""

import re
import shlex
from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa

from evalpair.phrases import listing
from evalpair.readers.assemble import Locate
from evalpair.rows.keys import STATUSES
from evalpair.run import UNGRADED, Codes, Indices

# "failed" is left out on purpose: it means a wrong answer as often as a crash.
_SYNONYMS = {
    "ok": "okay success successful succeeded complete completed done finished scored graded valid pass passed",
    "error": "err errored exception crash crashed apierror runtimeerror cancelled canceled aborted",
    "timeout": "timedout timelimit deadlineexceeded",
    "ungraded": "unscored notgraded notscored skipped missing",
    "pending": "running queued inprogress",
}
_KNOWN = {"": "ok"} | {word: name for name, words in _SYNONYMS.items() for word in [name, *words.split()]}
_UNKNOWN = -1


def status_question(
    name: str, column: pa.Array, declared: Mapping[str, str], locate: Locate, has_score: Callable[[Indices], np.ndarray]
) -> str | None:
    """A row with no score at all lacks its result whatever its status means, so only the others raise a question."""
    rows = np.flatnonzero(_codes(column, declared) == _UNKNOWN)
    rows = rows[has_score(rows)] if len(rows) else rows
    if not len(rows):
        return None
    unknown = column.take(rows).unique().to_pylist()
    return (
        f"column '{name}' has the unknown status {listing([*map(repr, unknown)], 20)}, first at "
        f"{locate(int(rows[0]))}. Say which of {', '.join(STATUSES)} each means "
        f"(--status {shlex.quote(unknown[0] + '=ok')}, or `statuses:` in the plan). If the column doesn't say "
        f"whether the item ran, make it a label (--attribute {name}, or `attributes: [{name}]` in the plan)."
    )


def parse_statuses(column: pa.Array, declared: Mapping[str, str]) -> Codes:
    """Call `status_question` first, which leaves unknown words only on rows without a score."""
    codes = _codes(column, declared)
    codes[codes == _UNKNOWN] = UNGRADED
    return codes


def _codes(column: pa.Array, declared: Mapping[str, str]) -> Codes:
    meanings = _KNOWN | {_bare(word): status for word, status in declared.items()}
    encoded = column.fill_null("").dictionary_encode()
    words, rows = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    if {"pass", "passed"} & set(map(_bare, words)):  # in such a column, "failed" is a grade and not a crash
        meanings = {"fail": "ok", "failed": "ok"} | meanings
    codes = [STATUSES.index(meanings[_bare(word)]) if _bare(word) in meanings else _UNKNOWN for word in words]
    statuses: Codes = np.array(codes, np.int8)[rows]
    return statuses


def _bare(word: str) -> str:
    return re.sub(r"[\s_-]", "", word.casefold())
