"""Maps a table's status words to the five statuses."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evalpair.errors import InputError
from evalpair.phrases import listing
from evalpair.readers.assemble import Locate
from evalpair.rows.keys import STATUSES
from evalpair.run import UNGRADED, Codes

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


def parse_statuses(
    column: pa.Array, lacks_a_score: NDArray[np.bool_], declared: Mapping[str, str], source: str, locate: Locate
) -> Codes:
    meanings = _KNOWN | {_bare(word): status for word, status in declared.items()}
    encoded = column.fill_null("").dictionary_encode()
    words, rows = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    if {"pass", "passed"} & set(map(_bare, words)):  # in such a column, "failed" is a grade and not a crash
        meanings = {"fail": "ok", "failed": "ok"} | meanings
    codes = [STATUSES.index(meanings[_bare(word)]) if _bare(word) in meanings else _UNKNOWN for word in words]
    statuses = np.array(codes, np.int8)[rows]
    scored = np.flatnonzero((statuses == _UNKNOWN) & ~lacks_a_score)
    if len(scored):
        unknown = [repr(words[code]) for code in np.unique(rows[scored])]
        raise InputError(
            source,
            f"rows with a score have the unknown status {listing(unknown, 10)}. Say which of {', '.join(STATUSES)} "
            f"each means: --status {words[rows[scored[0]]]}=ok, or `statuses:` in the plan.",
            locate(int(scored[0])),
        )
    statuses[statuses == _UNKNOWN] = UNGRADED
    return statuses


def _bare(word: str) -> str:
    return re.sub(r"[\s_-]", "", word.casefold())
