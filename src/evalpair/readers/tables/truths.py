"""Reads the `truth` role, spelled so that runs saved by different tools agree."""

import pyarrow as pa
import pyarrow.compute as pc

from evalpair.run import TEXT

TRUTH_NAMES = ("truth", "label", "target", "gold", "y_true", "reference")
# Leading zeros and long runs of digits are codes, which a float would merge.
_PLAIN_NUMBER = r"^-?(0|[1-9]\d{0,14})(\.\d*)?(e[+-]?\d{1,2})?$"


def normalised(labels: pa.Array, decimal_commas: bool) -> pa.Array:
    """1, 1.0 and true become one label. Text stays as it is."""
    encoded = labels.dictionary_encode()
    text = pc.utf8_lower(encoded.dictionary)
    for word, digit in (("true", "1"), ("false", "0")):
        text = pc.if_else(pc.equal(text, word), pa.scalar(digit, TEXT), text)
    if decimal_commas:
        text = pc.replace_substring(text, ",", ".")
    numbers = pc.if_else(pc.match_substring_regex(text, _PLAIN_NUMBER), text, None).cast(pa.float64())
    return pc.coalesce(pc.add(numbers, 0.0).cast(TEXT), encoded.dictionary).take(encoded.indices)
