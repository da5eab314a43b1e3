"""Reads the `error` role: which rows failed to run or to be graded."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalpair.readers.tables.numbers import NO_SCORE, NUMBER
from evalpair.run import TEXT

_BLANK = [*NO_SCORE, "[]", "{}"]
_NOT_SET = [*_BLANK, "false", "no", "0", "0.0"]


def is_set(labels: pa.Array) -> NDArray[np.bool_]:
    unset = pc.is_in(pc.utf8_lower(labels), pa.array([*_NOT_SET, None], TEXT))
    return np.logical_not(unset.to_numpy(zero_copy_only=False))


def holds_messages(labels: pa.Array) -> bool:
    """Numbers and true/false may be a measured error, so they take the role only when it is declared."""
    words = pc.utf8_lower(labels.drop_null().unique())
    words = words.filter(pc.invert(pc.is_in(words, pa.array(_BLANK, TEXT))))
    measured = pc.match_substring_regex(words, rf"{NUMBER}|^[+-]?[\d.,]+ ?%?$|^(true|false|yes|no)$")
    return not pc.all(measured).as_py()
